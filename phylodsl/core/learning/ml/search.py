"""Climbing by subtree moves, many at a time.

Every interchange is screened. A subtree then walks on, a node at a time, for as long as the
evidence against its new place is weak, so the search is wide only where the tree is doubtful.
The promising moves are fitted locally, and those that gain and do not touch are made together.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.learning.ml.em.fitting import State, fitted, noise
from phylodsl.core.learning.ml.judging import Judge
from phylodsl.core.learning.ml.machine.programs import MOST_STEPS
from phylodsl.core.learning.ml.machine.running import Machine
from phylodsl.core.learning.ml.tree.move_kernels import BEYOND, SUBTREE, VARIED
from phylodsl.core.learning.ml.tree.moves import extended, first_steps, rearranged
from phylodsl.core.learning.ml.tree.topology_kernels import NONE
from phylodsl.core.notes import progress


class Range(NamedTuple):
    steps: int
    walks: int
    """How many of a subtree's walks go on at each step."""
    loss: float
    """How many standard errors a walk may lose and still go on."""


SURE_GAIN = 10.0
"""A move that gains this much on a sample will be confirmed by all the sites."""
_NEAR, _FAR = Range(8, 2, 2.5), Range(MOST_STEPS, 6, 6.0)
_SMALL_TREE, _CLOSE_CALL = 8, 3.0
_LONG_EDGE = 3.0  # Times the mean length.
# How many standard errors a move may lose and still be fitted, or be looked at on more sites.
_FIT_INTERCHANGE, _FIT_WALK, _RECHECK = 2.5, 1.0, 3.0


class Search:
    """It remembers which subtrees are doubtful, so that a climb on more sites can skip the rest."""

    def __init__(self, nodes: int, unit: float) -> None:
        self.unit = unit
        """The weight of one independent column."""
        self.everything = np.arange(2 * nodes)
        self.doubts = np.zeros(nodes)
        """The gain of each subtree's interchange, in standard errors."""
        self.visits = np.empty((0, 2), np.int64)
        """Each subtree, with each node that its latest walks came to."""
        self.finished = True
        """False if the last climb reached its limit on rounds."""

    def doubtful(self) -> Ints:
        """The subtrees that walked past their first step, or lost little by it."""
        doubtful = np.bincount(self.visits[:, 0], minlength=len(self.everything)) > 4
        doubtful[: len(self.doubts)] |= self.doubts > -_RECHECK
        return np.flatnonzero(doubtful)

    def roam(self, machine: Machine, state: State, least: float) -> State:
        """A subtree that is far from its place hangs by a long edge, so those walk much further."""
        lengths = state.lengths()
        long = np.flatnonzero(lengths > _LONG_EDGE * lengths.mean())
        return self.climb(machine, state, long, least, _FAR)

    def climb(
        self, machine: Machine, state: State, subtrees: Ints, least: float, reach: Range = _NEAR
    ) -> State:
        """Make moves that gain over `least`: of these subtrees, then of any that meet a change."""
        self.finished = True
        for turn in range(100 + state.topology.nodes // 4):
            progress("moving subtrees", turn)
            judge = Judge(machine, state)
            moves = self._promising(judge, subtrees, _NEAR if turn else reach)
            if not len(moves):
                return state
            gains, edges = judge.refine(moves)
            order = np.argsort(-gains, kind="stable")
            moves, gains, edges = moves[order], gains[order], edges[order]
            gaining = np.count_nonzero(gains > least)
            made = _together(machine, state, moves[:gaining], edges[:gaining])
            if not (made := made or _near_miss(machine, state, moves, edges, gains, least)):
                return state
            state, touched = made
            again = np.concatenate([touched, np.zeros_like(touched)])
            again[self.visits[touched[self.visits[:, 1]], 0]] = True
            again[moves[:gaining, SUBTREE]] = True
            subtrees = np.flatnonzero(again)
        self.finished = False
        return state

    def _promising(self, judge: Judge, subtrees: Ints, reach: Range) -> Ints:
        topology = judge.topology
        walks, alike = first_steps(topology, subtrees)
        swaps = walks[alike == walks[:, SUBTREE]]
        if len(swaps):
            self.doubts[swaps[:, SUBTREE]] = self._in_errors(*judge.screen(swaps))
        # An interchange at the root only moves the root, and says nothing of what lies beyond.
        at_root = topology.children[topology.children[topology.root]]
        self.doubts[at_root[at_root != NONE]] = 0
        if topology.leaves > _SMALL_TREE:
            swaps = swaps[self.doubts[swaps[:, SUBTREE]] > -_FIT_INTERCHANGE]
        resting = np.ones(len(self.everything), np.bool_)
        resting[subtrees] = False
        self.visits = self.visits[resting[self.visits[:, 0]]]
        return np.concatenate([swaps, self._walk(judge, walks, self.doubts[alike], reach)])

    def _walk(self, judge: Judge, walks: Ints, doubts: Floats, reach: Range) -> Ints:
        """Each subtree's best move of more than one step, if it has one worth fitting."""
        steps, merits = [walks], [np.full(len(walks), -np.inf)]
        for _ in range(1, reach.steps):
            walks = extended(judge.topology, walks, doubts, -reach.loss, reach.walks)
            if not len(walks):
                break
            gains, variances = judge.screen(walks)
            doubts = self._in_errors(gains, variances)
            steps.append(walks)
            merits.append(np.where(doubts > -_FIT_WALK, gains, -np.inf))
        walks, gains = np.concatenate(steps), np.concatenate(merits)
        self.visits = np.concatenate([self.visits, walks[:, [SUBTREE, BEYOND]]])
        walks, gains = walks[gains > -np.inf], gains[gains > -np.inf]
        walks = walks[np.lexsort((-gains, walks[:, SUBTREE]))]
        best: Ints = walks[np.diff(walks[:, SUBTREE], prepend=NONE) > 0]
        return best

    def _in_errors(self, gains: Floats, variances: Floats) -> Floats:
        """A unit of log-likelihood is granted, for what fitting the edges would add."""
        return (gains + self.unit) / np.sqrt(variances * self.unit + 1e-12)


def _together(
    machine: Machine, state: State, moves: Ints, edges: Floats
) -> tuple[State, Bools] | None:
    """Moves that gain alone can lose together; then the better half are tried."""
    while len(moves):
        moved, made, touched = _moved(machine, state, moves, edges)
        if moved.objective > state.objective - noise(machine, state.topology):
            return moved, touched
        half = np.flatnonzero(made)[: made.sum() // 2]
        moves, edges = moves[half], edges[half]
    return None


def _near_miss(
    machine: Machine, state: State, moves: Ints, edges: Floats, gains: Floats, least: float
) -> tuple[State, Bools] | None:
    """In a small tree one move shifts the tree-wide process too, so close calls get a whole fit."""
    if state.topology.leaves > _SMALL_TREE:
        return None
    for at in range(np.count_nonzero(gains[:4] > -_CLOSE_CALL)):
        moved, _, touched = _moved(machine, state, moves[at : at + 1], edges[at : at + 1])
        if moved.objective > state.objective + max(least, 0.1) + noise(machine, state.topology):
            return moved, touched
    return None


def _moved(
    machine: Machine, state: State, moves: Ints, edges: Floats
) -> tuple[State, Bools, Bools]:
    """As `rearranged`, and fitted."""
    topology, made, touched = rearranged(state.topology, moves)
    changes = state.parameters.changes.copy()
    changes[moves[made, :VARIED]] = edges[made]
    parameters = state.parameters._replace(changes=changes)
    return fitted(machine, State(topology, state.process, parameters)), made, touched
