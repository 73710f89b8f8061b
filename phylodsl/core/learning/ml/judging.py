"""What a move would gain, with the five edges around it guessed or fitted and the rest held."""

from collections.abc import Callable

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.ml.em.acceleration import Accelerator
from phylodsl.core.learning.ml.em.fitting import State
from phylodsl.core.learning.ml.em.process import bounded
from phylodsl.core.learning.ml.machine import programs
from phylodsl.core.learning.ml.machine.running import Machine, Outcome, Store
from phylodsl.core.learning.ml.tree.move_kernels import VARIED, guess_edges

LEAST_GAIN = 0.02
_MOST_TURNS = 12
_HOPE = 12  # What is left to gain is taken to be at most this many times what one step promises.
_DONE = 0.01
_BATCH_ENTRIES = 2**20  # Of the varied edges' matrices.


class Judge:
    """Gains are in the penalised log-likelihood. Under a condition they are EM's lower bounds."""

    def __init__(self, machine: Machine, state: State) -> None:
        self.machine, self.state, self.topology = machine, state, state.topology
        self.matrices = state.matrices()
        self.store = self._stored(programs.tree_slots(self.topology), True)
        """All the tree's messages, if there is room. Else each run works out those it needs."""
        changes, typical = state.parameters[:2]
        self.penalties = state.process.measures(changes, typical)[1]
        self.penalties[self.topology.root] = 0
        # EM multiplies, so a new edge starts with enough length to grow from.
        self.shortest = min(0.1, 10 * len(typical) / (machine.sites * float(typical.sum())))
        self.batch = 1 + _BATCH_ENTRIES // (VARIED * self.matrices[0].size)

    def screen(self, moves: Ints) -> tuple[Floats, Floats]:
        """The gains with guessed edges, and their variances."""
        return self._in_batches(self._screen, moves)

    def refine(self, moves: Ints) -> tuple[Floats, Floats]:
        """The gains with fitted edges, and those edges. Hopeless moves drop out on the way."""
        return self._in_batches(self._refine, moves)

    def _in_batches(
        self, judge: Callable[[Ints], tuple[Floats, Floats]], moves: Ints
    ) -> tuple[Floats, Floats]:
        if len(moves) <= self.batch:
            return judge(moves)
        parts = [judge(moves[at : at + self.batch]) for at in range(0, len(moves), self.batch)]
        gains, more = map(np.concatenate, zip(*parts, strict=True))
        return gains, more

    def _screen(self, moves: Ints) -> tuple[Floats, Floats]:
        changes, rates = self._guess(moves), self.state.parameters.rates
        varied = self.state.process.transitions(changes, rates).matrices
        scores, squares, _ = self._run(moves, varied, self.store, fitting=False)
        return scores[1:], squares[1:]

    def _refine(self, moves: Ints) -> tuple[Floats, Floats]:
        process, held, store = self.state.process, self.state.parameters, self.store
        if store is None:
            program, falls = programs.regions(self.topology, moves, True)
            store = self._stored(programs.inputs(self.topology, program), falls)
        points = self._guess(moves).reshape(len(moves), -1)
        before = self.penalties[moves[:, :VARIED]].sum(1)
        gains, fits, alive = np.full(len(moves), -np.inf), points.copy(), np.arange(len(moves))
        accelerator = Accelerator(*points.shape, 1e-3)
        for turn in range(_MOST_TURNS):
            now = held._replace(changes=points.reshape(-1, len(held.typical)))
            transitions = process.transitions(now.changes, now.rates)
            scores, _, slopes = self._run(moves[alive], transitions.matrices, store, fitting=True)
            seen = transitions.histories(slopes[self.topology.nodes :])
            step, penalties = process.edges_step(now, seen)
            values = scores[1:] + penalties.reshape(-1, VARIED).sum(1) - before[alive]
            better = values > gains[alive]
            fits[alive[better]] = points[better]
            gains[alive] = best = np.fmax(gains[alive], values)
            points, promises = accelerator.advance(alive, step.reshape(3, len(alive), -1), values)
            going = promises > _DONE * np.maximum(best, LEAST_GAIN)
            if turn:
                going &= best + _HOPE * promises > LEAST_GAIN
            points, alive = points[going], alive[going]
            if not len(alive):
                break
        return gains, fits.reshape(len(moves), VARIED, -1)

    def _guess(self, moves: Ints) -> Floats:
        """A row for each varied edge of each move."""
        changes, typical = self.state.parameters[:2]
        guess = np.empty((len(moves), VARIED, len(typical)))
        guess_edges(moves, self.topology.root, changes, typical, self.shortest, guess)
        return bounded(guess.reshape(-1, len(typical)))

    def _run(self, moves: Ints, varied: Floats, store: Store | None, fitting: bool) -> Outcome:
        program, falls = programs.regions(self.topology, moves, fitting)
        if store is None:
            program = program.after(programs.messages(self.topology, falls))
        return self.machine.run(program, np.concatenate([self.matrices, varied]), store)

    def _stored(self, slots: Ints, falls: Ints | bool) -> Store | None:
        store = self.machine.store(slots, len(self.state.parameters.rates))
        if store is not None:
            self.machine.run(programs.messages(self.topology, falls), self.matrices, store)
        return store
