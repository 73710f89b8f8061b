"""Measures of every pair of taxa, from data or from a model, as tables."""

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.moments.base import Moments, check_taxa
from phylodsl.core.learning.moments.exact import ExactMoments
from phylodsl.core.learning.moments.relations import paralinear_relations, relate
from phylodsl.core.learning.moments.sample import SampleMoments, weighted
from phylodsl.core.learning.pac import learner as pac
from phylodsl.core.met.matching import leaf_states
from phylodsl.core.met.model import Met
from phylodsl.core.table import Table

MOST_TAXA = 5_000
MOST_STATES = 64


def covariances(source: Characters | Met) -> Table:
    moments = _two_states(source, "a covariance")
    return _table(source, moments, moments.covariances(), "covariance")


def correlations(source: Characters | Met) -> Table:
    moments = _two_states(source, "a correlation")
    return _table(source, moments, moments.correlations().clip(-1, 1), "correlation")


def logdet(source: Characters | Met) -> Table:
    moments = _shared_states(source)
    return _table(source, moments, _distances(moments.covariances()), "log-det distance")


def paralinear(source: Characters | Met) -> Table:
    moments = _shared_states(source)
    return _table(source, moments, _distances(moments.correlations()), "paralinear distance")


def related_sets(source: Characters | Met, c: float | None) -> list[list[str]]:
    moments = _two_states(source, "a related set")
    if isinstance(moments, SampleMoments):
        relations, least = paralinear_relations(moments), pac.chance_level(moments)
    else:
        relations, least = relate(moments, moments.correlations()), 1e-12
    return pac.related_sets(relations, least if c is None else c)


def _moments(source: Characters | Met) -> Moments:
    check_taxa(len(source.taxa), MOST_TAXA, "a table of all pairs")
    return (
        SampleMoments(weighted(source)) if isinstance(source, Characters) else ExactMoments(source)
    )


def _two_states(source: Characters | Met, what: str) -> Moments:
    states = leaf_states(source) if isinstance(source, Met) else source.states
    if len(states) != 2:
        raise PhyloError(
            f"{what} needs two states, and there are {len(states)}",
            "use paralinear(...) for any number, or recode or binarize the data",
            "source",
        )
    return _moments(source)


def _shared_states(source: Characters | Met) -> Moments:
    states = len(source.states)
    if isinstance(source, Characters) and source.kind == "classes" and states > 2:
        message = "the distance needs states that mean the same in every column, not classes"
        raise PhyloError(message, "use binarize(data)", "source")
    if not 2 <= states <= MOST_STATES:
        message = f"the distance takes 2 to {MOST_STATES} states, and there are {states}"
        raise PhyloError(message, argument="source")
    return _moments(source)


def _distances(determinants: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        distances: Floats = np.abs(np.log(np.abs(determinants)))
    np.fill_diagonal(distances, 0)
    return distances


def _table(source: Characters | Met, moments: Moments, matrix: Floats, caption: str) -> Table:
    """A row and a column for each taxon, in the source's order."""
    place = {name: index for index, name in enumerate(moments.taxa)}
    order = [place[name] for name in source.taxa]
    heading = "taxon"
    while heading in place:
        heading += "_"
    columns = dict(zip(source.taxa, matrix.take(order, 0).take(order, 1), strict=True))
    return Table({heading: source.taxa, **columns}, caption)
