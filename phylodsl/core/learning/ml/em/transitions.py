"""From rates of change to transition matrices, and from derivatives back to expected histories.

`changes[edge, change]` holds the off-diagonal entries of each edge's rate matrix Q, row by row.
A class of sites with rate r has the matrix exp(rQ). Where each edge has a process of its own and
there is one class, an edge instead changes at most once, which reaches every stochastic matrix,
flips included, and agrees with exp(Q) on short edges.
"""

from functools import cache

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.ml.em.transition_kernels import (
    LEAST,
    binary_histories,
    fill_matrices,
    single_histories,
)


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
        if single_jump or states == 2:
            self.matrices = np.empty((len(changes), len(rates), states, states))
            fill_matrices(changes, rates, single_jump, self.matrices)
        else:
            self.matrices = np.maximum(_exponential(self.generators())[0], LEAST)

    def generators(self) -> Floats:
        square, every = (
            np.zeros((len(self.changes), 1, self.states, self.states)),
            range(self.states),
        )
        square[:, 0, *ends(self.states)] = self.changes
        square[..., every, every] = -square.sum(3)
        return square * self.rates[:, None, None]

    def histories(self, slopes: Floats) -> Floats:
        """The expected jumps, and the time spent in the state left, by edge, class and change."""
        seen = np.empty((2, len(slopes), len(self.rates), self.changes.shape[1]))
        if self.single_jump:
            single_histories(self.changes, self.rates, self.matrices, slopes, seen)
        elif self.states == 2:
            binary_histories(self.changes, self.rates, slopes, seen)
        else:
            generators, (leaves, reaches) = self.generators(), ends(self.states)
            inner = _exponential(generators.swapaxes(2, 3).copy(), slopes)[1]
            seen[0], seen[1] = (
                (generators * inner)[..., leaves, reaches],
                inner[..., leaves, leaves],
            )
        return seen


def _exponential(generators: Floats, directions: Floats | None = None) -> tuple[Floats, Floats]:
    """exp(Q), and its derivative in a direction, by scaling and squaring a Taylor series."""
    halvings = max(0, int(np.ceil(np.log2(16 * np.abs(generators).max()))))
    step = generators / 2**halvings
    nudge = None if directions is None else directions / 2**halvings
    identity = np.eye(step.shape[-1])
    value, slope = identity + step / 6, np.zeros(step.shape) if nudge is None else nudge / 6
    for power in range(5, 0, -1):
        if nudge is not None:
            slope = (nudge @ value + step @ slope) / power
        value = identity + step @ value / power
    for _ in range(halvings):
        if nudge is not None:
            slope = slope @ value + value @ slope
        value = value @ value
    return value, slope
