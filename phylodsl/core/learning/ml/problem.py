"""What is to be learned: the data as the model sees them, and the user's choices."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.characters import Characters, Columns
from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.learning.ml.em.process import Model
from phylodsl.core.met import unobserved as conditions
from phylodsl.core.met.model import Unobserved
from phylodsl.core.notes import note
from phylodsl.core.recoding import binarize

MOST_STATES = 64
MOST_ENTRIES = 2_000_000
"""Taxa times the square of the states: 5,000 taxa of proteins, 500,000 with two states."""


@dataclass(frozen=True)
class Problem:
    data: Characters
    weights: Floats
    """Of each column; 0 where it is excluded, set aside or held out."""
    unobserved: Unobserved
    model: Model
    shrunk: bool
    rates: int | Literal["auto"]

    @cached_property
    def rows(self) -> Ints:
        """The rows by the order of their names, so that their order in the file cannot matter."""
        return np.array(sorted(range(len(self.data.taxa)), key=self.data.taxa.__getitem__))

    @cached_property
    def taxa(self) -> list[str]:
        return sorted(self.data.taxa)

    @cached_property
    def units(self) -> Ints:
        """What resampling keeps together, numbered from 0: groups, else columns; -1 if unused."""
        used, groups = self.weights > 0, self.data.columns.groups
        units = np.full(len(used), -1)
        if groups is None:
            units[used] = np.arange(used.sum())
        else:
            units[used] = np.unique(np.array(groups)[used], return_inverse=True)[1]
        return units

    @cached_property
    def typical_weight(self) -> float:
        """The declared weight behind a typical share of the likelihood, if that is over 1.

        A heavy column multiplies gains without making them surer, so the search must allow for it.
        """
        declared = self.data.columns.weights
        if declared is None:
            return 1.0
        return max(1.0, float(np.average(declared, weights=self.weights)))

    @cached_property
    def used(self) -> Ints:
        return np.flatnonzero(self.weights)

    def sample(self, size: int) -> "Problem":
        """Up to `size` used columns, spaced by the golden ratio, to favour no codon position."""
        chosen = self.used
        if size < len(chosen):
            places = np.arange(size) * 0.6180339887498949 % 1 * len(chosen)
            chosen = chosen[np.bincount(places.astype(np.int64), minlength=len(chosen)) > 0]
        data = replace(self.data, codes=self.data.codes.take(chosen, 1), columns=Columns())
        return replace(self, data=data, weights=self.weights[chosen])

    def reweighted(self, factors: Floats) -> "Problem":
        return replace(self, weights=self.weights * factors)


def posed(
    data: Characters,
    model: Model,
    unobserved: Unobserved | Literal["auto"],
    rates: int | Literal["auto"],
    shrinkage: bool,
) -> Problem:
    """Check the data, settle what "auto" leaves open, and tell the user."""
    if data.columns.ordered is not None and data.columns.ordered.any():
        note("ordered characters are fitted as unordered ones")
    if data.kind == "classes" and model != "symmetric":
        characters, data = data.sites, binarize(data)
        note(
            f"state labels mean nothing across these {plural(characters, 'character')}, so the"
            f" model is of their {plural(data.sites, 'presence column')}, as binarize gives them"
        )
    elif any(cell.polymorphic for cell in data.sets):
        note("polymorphic cells are read as one of their states")
    _check_states(data)
    if data.kind == "classes":
        note(
            f"every character is given {len(data.states)} states, one for each label in the matrix"
        )
    condition = conditions.choose(data) if unobserved == "auto" else unobserved
    weights = column_weights(data, condition)
    if not (data.complete and condition == "none"):
        note(conditions.describe(data, condition))
    if data.columns.weights is not None and (data.columns.weights != 1).any():
        note(
            f"each column counts as often as its declared weight, up to {weights.max():,g} times;"
            " read_characters(..., assumptions = false) ignores the weights"
        )
    return Problem(data, weights, condition, model, shrinkage and model == "general", rates)


def column_weights(data: Characters, condition: Unobserved) -> Floats:
    declared = data.columns.weights
    weights = ~conditions.set_aside(data, condition) * (1.0 if declared is None else declared)
    if not weights.any():
        if condition == "none":
            raise PhyloError("there is no column to learn from", argument="data")
        raise PhyloError(
            f'unobserved = "{condition}" sets every column aside, so none is left to learn from',
            'use unobserved = "none"',
            "unobserved",
        )
    return np.asarray(weights, np.float64)


def warn_of_empty_rows(data: Characters) -> None:
    lowest, gap = data.codes.min(axis=1), data.gap
    rows = [row for row in np.flatnonzero(lowest >= data.missing) if data.codes[row].max() <= gap]
    if len(rows) == len(data.taxa):
        raise PhyloError("every cell is missing, so there is nothing to learn", argument="data")
    if rows:
        names = listing(sorted(data.taxa[row] for row in rows))
        note(f"every cell of {names} is missing, so the data say nothing of their place or edges")


def _check_states(data: Characters) -> None:
    states = len(data.states)
    if not data.taxa or not data.sites:
        raise PhyloError("there is no column to learn from", argument="data")
    if states < 2:
        raise PhyloError(
            f"the data have {plural(states, 'state')}, and a model needs two", argument="data"
        )
    if states > MOST_STATES:
        raise PhyloError(
            f"learn takes at most {MOST_STATES} states, and the data have {states:,}",
            "learn from binarize(data), or merge states with recode",
            "data",
        )
    if len(data.taxa) * states**2 > MOST_ENTRIES:
        raise PhyloError(
            f"with {states} states learn takes at most {MOST_ENTRIES // states**2:,} taxa,"
            f" and the data have {len(data.taxa):,}",
            "keep fewer taxa with select, or merge states with recode",
            "data",
        )
