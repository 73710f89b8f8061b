"""The three models as one hierarchy.

An edge's rate of each change is `length × typical × deviation`. `typical` is the tree-wide process
on an edge of average length. Lengths and deviations have gamma priors with mean 1, and the fit
maximises the posterior density of their logarithms, so a prior of shape s acts as s events that
were seen on every edge. The deviations' shape is itself gamma distributed across edges, which
lets a few edges differ widely from the rest. The other two models have no deviations.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.learning.ml.em import process_kernels as kernels
from phylodsl.core.learning.ml.em.transitions import Transitions, ends

Model = Literal["general", "stationary", "symmetric"]

WEAK_CONCENTRATION = 2.0
_FLAT = 1e-4  # The shape of a prior that only keeps its parameter off zero.
_CONCENTRATIONS = 0.5, 5000.0


class Parameters(NamedTuple):
    changes: Floats
    """`changes[edge, change]`, as in `transitions`. The root's row means nothing."""
    typical: Floats
    root: Floats
    rates: Floats
    """Of the classes of sites, which are equally likely."""

    def flat(self) -> Floats:
        return np.concatenate(self, axis=None)

    def like(self, values: Floats) -> "Parameters":
        """Views of `flat` values, in the shapes of these parameters."""
        edges = self.changes.size
        wide, classes = edges + len(self.typical), len(values) - len(self.rates)
        changes = values[:edges].reshape(self.changes.shape)
        return Parameters(changes, values[edges:wide], values[wide:classes], values[classes:])


def bounded(rates: Floats) -> Floats:
    return np.minimum(np.maximum(rates, kernels.SMALLEST), kernels.LARGEST)


@dataclass(frozen=True)
class Process:
    states: int
    model: Model
    shrunk: bool
    single_jump: bool
    """See `transitions`."""
    concentration: float = WEAK_CONCENTRATION
    """The shape of the deviations' prior, where the general model is shrunk."""

    @cached_property
    def _prior(self) -> kernels.Prior:
        shapes = (self.concentration, 1.0) if self.shrunk else (_FLAT, _FLAT)
        return get_args(Model).index(self.model), *shapes

    def start(self, frequencies: Floats, lengths: Floats) -> Parameters:
        """Short edges of these relative lengths, which keep the states' frequencies."""
        root = np.full(self.states, 1 / self.states) if self.model == "symmetric" else frequencies
        typical = 0.1 * root[ends(self.states)[1]]
        return Parameters(np.outer(lengths, typical), typical, root, np.ones(1))

    def transitions(self, changes: Floats, rates: Floats) -> Transitions:
        return Transitions(self.states, changes, rates, self.single_jump)

    def measures(self, changes: Floats, typical: Floats) -> Floats:
        """The likeliest length of each edge, given its rates, and the log density of its priors."""
        measures = np.empty((2, len(changes)))
        kernels.measure_edges(self._prior, changes, typical, measures)
        return measures

    def edges_step(self, now: Parameters, seen: Floats) -> tuple[Floats, Floats]:
        """A step of EM for the edges alone, as `Accelerator` takes it, and their penalties."""
        step, pooled = np.empty((3, *now.changes.shape)), np.empty((2, *now.changes.shape))
        step[0], new, penalties = now.changes, now._replace(changes=step[1]), np.empty(len(step[0]))
        kernels.improve_edges(self._prior, now, seen, pooled, new, step[2], penalties)
        return step, penalties

    def step(self, now: Parameters, seen: Floats, at_root: Floats) -> tuple[Floats, Floats, float]:
        """The same for all parameters, with the pooled histories and the whole penalty."""
        flat, (edges, count) = now.flat(), now.changes.shape
        step, pooled = np.empty((3, len(flat))), np.empty((2, edges, count))
        step[0], new, events = flat, now.like(step[1]), now.like(step[2])
        outputs = pooled, new, events, np.empty(edges), np.zeros((3, count))
        return step, pooled, kernels.improve_all(self._prior, now, seen, at_root, *outputs)

    def reweighed(self, now: Parameters, histories: Floats) -> "Process":
        """With the concentration that the edges' own histories show.

        Pearson's statistic compares each edge's changes with the tree-wide proportions; what it has
        beyond its degrees of freedom is the deviations' variance, the inverse of their shape.
        """
        if not self.shrunk:
            return self
        jumps, exposure = histories.swapaxes(1, 2)
        shares = exposure * now.typical[:, None] + 1e-12
        shares /= shares.sum(0)
        events = jumps.sum(0)
        expected = shares * events
        excess = ((jumps - expected) ** 2 / (expected + 1e-12)).sum(0) - (len(jumps) - 1)
        size = events * (1 - (shares**2).sum(0))
        weights = size / (len(jumps) - 1 + size / self.concentration) ** 2
        variance = (weights * excess).sum() / ((weights * size).sum() + 1e-12)
        low, high = _CONCENTRATIONS
        return replace(self, concentration=float(1 / np.clip(variance, 1 / high, 1 / low)))
