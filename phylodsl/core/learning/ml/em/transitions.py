"""From rates of change to transition matrices, and from derivatives back to expected histories.

`changes[edge, change]` holds the off-diagonal entries of each edge's rate matrix Q, row by row.
A class of sites with rate r has the matrix exp(rQ). Where each edge has a process of its own and
there is one class, an edge instead changes at most once, which reaches every stochastic matrix,
flips included, and agrees with exp(Q) on short edges.
"""

from functools import cache

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.ml.em.exponential_kernels import LANES, exponentiate
from phylodsl.core.learning.ml.em.transition_kernels import (
    binary_histories,
    fill_matrices,
    single_histories,
)

_NOTHING = np.empty((0, 0, 0, 0))


@cache
def ends(states: int) -> tuple[Ints, Ints]:
    """The state that each change leaves, and the one that it reaches."""
    leaves, reaches = np.nonzero(~np.eye(states, dtype=bool))
    return leaves, reaches


class Transitions:
    """`matrices[edge, class, above, below]` for these changes and the classes' rates."""

    def __init__(self, states: int, changes: Floats, rates: Floats, single_jump: bool) -> None:
        self.states, self.changes, self.rates = states, changes, rates
        self.single_jump = single_jump
        self.matrices = np.empty((len(changes), len(rates), states, states))
        if single_jump or states == 2:
            fill_matrices(changes, rates, single_jump, self.matrices)
        else:
            self._exponentiate(_NOTHING, _NOTHING)

    def histories(self, slopes: Floats) -> Floats:
        """The expected jumps, and the time spent in the state left, by edge, class and change."""
        seen = np.empty((2, len(slopes), len(self.rates), self.changes.shape[1]))
        if self.single_jump:
            single_histories(self.changes, self.rates, self.matrices, slopes, seen)
        elif self.states == 2:
            binary_histories(self.changes, self.rates, slopes, seen)
        else:
            self._exponentiate(slopes, seen)
        return seen

    def _exponentiate(self, slopes: Floats, seen: Floats) -> None:
        work = np.zeros((3, 2, self.states, self.states, LANES))
        exponentiate(self.changes, self.rates, slopes, work, self.matrices, seen)
