"""Classes of sites with rates of their own: whether the data show any, and a first fit of them."""

from dataclasses import replace
from typing import Literal

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.learning.ml.em.fitting import (
    State,
    fitted,
    log_likelihood,
    loosely,
    noise,
    settled,
)
from phylodsl.core.learning.ml.machine.running import Machine

AUTO_CLASSES = 4


def with_rates(
    machine: Machine,
    state: State,
    wanted: int | Literal["auto"],
    frequencies: Floats,
    free_root: bool,
) -> State | None:
    """The state with rate classes, if it lacks them and they are asked for or BIC prefers them."""
    classes = AUTO_CLASSES if wanted == "auto" else wanted
    if classes == len(state.parameters.rates):
        return None
    if wanted == "auto" and not _overdispersed(machine, state):
        return None
    mixed = settled(machine, _start(machine, state, classes, frequencies, free_root))
    if wanted != "auto":
        return mixed
    # The two are compared under one prior, since a looser one alone would raise the objective.
    process = replace(state.process, concentration=mixed.process.concentration)
    plain = fitted(machine, replace(state, process=process))
    price = (classes - 1) / 2 * np.log(max(machine.sites, 8))
    return mixed if mixed.objective > plain.objective + price else None


def _start(
    machine: Machine, state: State, classes: int, frequencies: Floats, free_root: bool
) -> State:
    """From the edges as they are, or from one stationary process if that does better.

    A single class can mimic slow sites by a drift away from the root, a mode that EM never leaves.
    """
    topology, changes = state.topology, state.parameters.changes
    process = replace(state.process, single_jump=False)
    if free_root:
        topology, changes = topology.rerooted(topology.midpoint(state.lengths()), changes)
    rates = np.geomspace(0.25, 2.5, classes)
    kept = state.parameters._replace(changes=changes, rates=rates / rates.mean())
    start = loosely(machine, State(topology, process, kept))
    if process.model == "general":
        lengths = State(topology, process, kept).lengths()
        even = process.start(frequencies, lengths)._replace(rates=kept.rates)
        stationary = loosely(machine, State(topology, replace(process, model="stationary"), even))
        if stationary.objective > start.objective:
            return loosely(machine, replace(stationary, process=process))
    return start


def _overdispersed(machine: Machine, state: State) -> bool:
    """A score test at the cost of one pass: do two slightly different rates fit better than one?

    They differ by so much as would lose about ten units of log-likelihood if all rates were equal.
    """
    assert state.histories is not None
    columns = machine.columns
    events, loss = state.histories[0].sum() / columns, 10 + 4 * noise(machine, state.topology)
    spread = np.sqrt(min(0.25, np.sqrt(4 * loss / columns) / (events + 1e-9)))
    rates = np.array([1 - spread, 1 + spread])
    varied = replace(state, parameters=state.parameters._replace(rates=rates))
    return log_likelihood(machine, varied) > state.log_likelihood
