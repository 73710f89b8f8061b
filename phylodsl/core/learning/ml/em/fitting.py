"""Fitting the parameters of one topology by accelerated EM."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.learning.ml.em.acceleration import Accelerator
from phylodsl.core.learning.ml.em.process import WEAK_CONCENTRATION, Parameters, Process
from phylodsl.core.learning.ml.em.transition_kernels import LEAST
from phylodsl.core.learning.ml.em.transitions import Transitions
from phylodsl.core.learning.ml.machine import programs
from phylodsl.core.learning.ml.machine.running import Machine
from phylodsl.core.learning.ml.tree.topology import Topology
from phylodsl.core.notes import progress

ROUGH = 1e-3
"""Close enough to compare trees by."""
_PATIENCE = 50


@dataclass(frozen=True)
class State:
    """A model on its way to being learned. The last four fields are set by `fitted`."""

    topology: Topology
    process: Process
    parameters: Parameters
    log_likelihood: float = -np.inf
    objective: float = -np.inf
    """The log-likelihood with the priors' penalty."""
    histories: Floats | None = None
    """The expected jumps and exposures of all the classes together, by edge and change."""
    converged: bool = False

    def matrices(self) -> Floats:
        return _transitions(self.topology, self.process, self.parameters).matrices

    def lengths(self) -> Floats:
        """Of the edges, as multiples of the typical one."""
        lengths: Floats = self.process.measures(*self.parameters[:2])[0]
        return lengths


def _transitions(topology: Topology, process: Process, now: Parameters) -> Transitions:
    """The root's edge draws its state, whatever lies above."""
    transitions = process.transitions(now.changes, now.rates)
    transitions.matrices[topology.root] = np.maximum(now.root, LEAST)
    if len(joints := transitions.matrices[topology.joints]):
        joints[:] = np.maximum(np.eye(process.states), LEAST)
    return transitions


def noise(machine: Machine, topology: Topology) -> float:
    """About how far single precision can put a log-likelihood out."""
    return 5e-8 * machine.columns * math.sqrt(topology.nodes)


def log_likelihood(machine: Machine, state: State) -> float:
    return float(machine.run(programs.likelihood(state.topology), state.matrices()).scores[0])


def fitted(machine: Machine, state: State, tolerance: float = ROUGH, most: int = 200) -> State:
    """Take up to `most` steps of EM, until one promises less than `tolerance` a node.

    On a flat ridge, as towards a saturated edge, it is enough that many steps gain no more.
    """
    topology, process, now = state.topology, state.process, state.parameters
    program, enough = programs.derivatives(topology), tolerance * topology.nodes
    slack, only = noise(machine, topology), np.zeros(1, np.int64)
    accelerator = Accelerator(1, len(now.flat()), slack)
    best, earlier, resting = State(topology, process, now), -np.inf, 0
    for turn in range(1, most + 1):
        progress("fitting the edges", turn)
        transitions = _transitions(topology, process, now)
        scores, _, slopes = machine.run(program, transitions.matrices)
        at_root = slopes[topology.root].sum((0, 1))
        slopes[topology.root] = slopes[topology.joints] = 0
        step, histories, penalty = process.step(now, transitions.histories(slopes), at_root)
        points, promises = accelerator.advance(only, step[:, None], values := scores + penalty)
        if gained := values[0] >= best.objective - slack:
            best = State(topology, process, now, scores[0], values[0], histories)
        # Where an edge lies far out in its prior's tail, EM may rest just short of the best point.
        resting = resting + 1 if promises[0] / 2 < enough else 0
        if resting > (0 if gained else 1):
            return replace(best, converged=True)
        if turn % _PATIENCE == 0:
            if best.objective < earlier + _PATIENCE * enough:
                return replace(best, converged=noise(machine, topology) < 1e-3 * machine.sites)
            earlier = best.objective
        now = now.like(points[0])
        now.root[:] /= now.root.sum()
    return best


def loosely(machine: Machine, state: State) -> State:
    """A quick fit under weak shrinkage, in which the edges show how far they differ."""
    weak = min(state.process.concentration, WEAK_CONCENTRATION)
    return fitted(
        machine, replace(state, process=replace(state.process, concentration=weak)), 30 * ROUGH
    )


def settled(machine: Machine, state: State, tolerance: float = ROUGH) -> State:
    """Fitted with the amount of shrinkage that a loose fit suggests.

    An estimate that is far tighter than the fit that it came from is made once more.
    """
    for _ in range(2):
        assert state.histories is not None
        process = state.process.reweighed(state.parameters, state.histories)
        if process.concentration < 10 * state.process.concentration:
            break
        state = fitted(machine, replace(state, process=process), 30 * ROUGH)
    return fitted(machine, replace(state, process=process), tolerance)


def free_parameters(state: State, edges: int) -> int:
    """With `edges` identifiable edges. A shrunk deviation counts by the data's share in it."""
    process, (changes, typical, root, rates) = state.process, state.parameters
    if process.model == "symmetric":
        return edges + len(rates) - 1
    wide = len(root) - 1 + len(rates) - 1
    if process.model == "stationary":
        return edges + len(typical) // 2 - 1 + wide
    own = edges * (len(typical) - 1)
    if process.shrunk and state.histories is not None:
        expected = state.histories[1] * changes
        shares = expected / (expected + process.concentration)
        own = min(own, len(typical) - 1 + round(float((shares.sum(1) - shares.max(1)).sum())))
    return edges + own + wide
