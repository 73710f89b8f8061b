"""Learning theory: pairs of taxa, exact learning, and the sites that the theorems need."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from phylodsl.functions.declare import function
from phylodsl.functions.types import Between

if TYPE_CHECKING:
    from phylodsl.core.characters import Characters
    from phylodsl.core.met.model import Met
    from phylodsl.core.table import Table

Risk = Annotated[float, Between(0, 1, open=True)]


@function
def covariances(source: Characters | Met) -> Table:
    """The covariance of every pair of taxa, observed in data or exact for a model.

    It is P(both are 1) − P(x is 1) × P(y is 1), and its size is the product of the edge weights
    on the path between the two. With other labels, the second state counts as 1. The table has a
    row and a column for each taxon. A pair is counted over the sites where both have one known
    state, and gets 0 if there is none. Declared column weights apply, and must be whole. Two
    states; at most 5,000 taxa.
    """
    from phylodsl.core.learning import tables

    return tables.covariances(source)


@function
def correlations(source: Characters | Met) -> Table:
    """The correlation of every pair of taxa, observed in data or exact for a model.

    It is the covariance over the two standard deviations, and 0 where a taxon never varies. The
    table and the limits are those of `covariances`.
    """
    from phylodsl.core.learning import tables

    return tables.correlations(source)


@function
def logdet(source: Characters | Met) -> Table:
    """Steel's log-det distance between every pair of taxa, in data or in a model.

    It is −ln |det F|, where F holds the pair's joint frequencies, and it adds along the paths of
    the tree whatever matrix each edge has. It is infinite where det F is 0, as when a taxon lacks
    a state, and the diagonal is set to 0. A pair is counted over the sites where both have one
    known state. Up to 64 states that mean the same in every column; at most 5,000 taxa.
    """
    from phylodsl.core.learning import tables

    return tables.logdet(source)


@function
def paralinear(source: Characters | Met) -> Table:
    """The paralinear distance between every pair of taxa, in data or in a model.

    It is the log-det distance less a term for each taxon's own composition, so that identical
    rows are at 0. With two states it is −ln |correlation|. The limits are those of `logdet`.
    """
    from phylodsl.core.learning import tables

    return tables.paralinear(source)


@function
def related_sets(
    source: Characters | Met, *, c: Annotated[float, Between(0, 1)] | None = None
) -> list[list[str]]:
    """The groups of taxa that chains of correlations of size `c` or more hold together.

    These are the sets that `learn(data, method = "pac")` treats as independent, largest first.
    Unless given, `c` is the correlation that chance alone does not reach in data of this size,
    and 1e-12 for a model. Two states; at most 5,000 taxa.
    """
    from phylodsl.core.learning import tables

    return tables.related_sets(source, c)


@function
def learn_exact(
    met: Met,
    *,
    c: Annotated[float, Between(0, 0.25, open=True)] = 1e-11,
    d: Annotated[float, Between(0, 0.5)] = 1e-11,
) -> Met:
    """The model rebuilt from its exact pair and triple probabilities alone.

    This is the PAC learner with unlimited data. The result gives the leaves the same
    distribution, but its root, its inner states and the place of an edge of weight 0 may differ:
    no data can tell those. Leaves are related from a covariance of `c`, and inner edges of weight
    1 − `d` or more may be contracted. Two states and one class; at most 5,000 leaves.
    """
    from phylodsl.core.learning.pac import learner as pac

    return pac.learn_exact(met, c, d)


@function
def learn_mixture(data: Characters) -> Met:
    """A mixture of two product distributions, learned from its samples by triples.

    The result is a model on a star. The root's state is the component, the heavier one first, and
    the edge to each taxon holds that taxon's chances in either. A taxon that is correlated with
    no other gets the same chances in both. `learn(data, tree = mixture)` refines the result by
    likelihood. Two states.
    """
    from phylodsl.core.learning import methods

    return methods.learn_mixture(data)


@function
def sample_size(
    leaves: Annotated[int, Between(1, 10**9)],
    epsilon: Annotated[float, Between(0, 2, open=True)],
    delta: Risk,
) -> float:
    """The number of sites from which the thesis's theorem holds.

    With that many, `learn(data, method = "pac", epsilon = ..., delta = ...)` is within variation
    distance `epsilon` of any two-state model with probability 1 − `delta`. It is 512 ln(8n³/δ)
    over the square of ε⁶ / (2³³ n¹¹ (4n + 1)): polynomial, and far beyond any real data. On
    simulated trees with short edges the distance is under 2 × the root of leaves over sites.
    """
    from phylodsl.core.learning.pac import bounds

    return bounds.sample_size(leaves, epsilon, delta)


@function
def topology_sample_size(met: Met, delta: Risk = 0.05) -> float:
    """The sites that provably suffice to find this model's tree, with probability 1 − `delta`.

    This is Expression 2.34 of the thesis with its constants, 8 ln(4n²/δ) / (c³d/128)². Here c is
    half the least edge weight to the power 2 × depth + 2, d is half of 1 less the largest weight,
    and the depth is the most edges between an inner edge and the nearest leaf of a branch beside
    it. It is infinite if a weight is 0 or 1, and 0 for under four leaves. Two states, one class.
    """
    from phylodsl.core.learning.pac import bounds

    return bounds.topology_sample_size(met, delta)


@function
def topology_lower_bound(met: Met) -> float:
    """The sites below which no method can be sure of this model's weakest edge.

    This is the bound of Chapter 4 of the thesis, 1 / (α n²), where α is the largest covariance by
    which all n leaves are still related. With fewer sites, any test between the model and the one
    with that edge cut errs at least one time in four, and a cut edge could be anywhere. It is
    infinite if the leaves are not all related, and 0 for under four. Two states, one class; at
    most 5,000 leaves.
    """
    from phylodsl.core.learning.pac import bounds

    return bounds.topology_lower_bound(met)
