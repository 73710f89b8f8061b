"""Running a program over all the sites, on all the cores, with the same sums on any number."""

import math
import threading
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints, Singles
from phylodsl.core.learning.ml.machine.interpreter import interpret
from phylodsl.core.learning.ml.machine.patterns import PIECES, Patterns
from phylodsl.core.learning.ml.machine.programs import Program, slots
from phylodsl.core.learning.ml.machine.scale_kernels import ROWS
from phylodsl.core.learning.ml.tree.topology_kernels import ONES
from phylodsl.core.parallel import jobs, parallel_map

# The work of one call, in operations on one ratio: 0.1 ms to 0.2 s or so.
_LEAST_WORK, _MOST_WORK = 2**20, 2**30
_STORE_BYTES = 3 * 2**25


class Outcome(NamedTuple):
    scores: Floats
    """The tree's log-likelihood, and then the gain of each rearranged region."""
    squares: Floats
    """The sum of squares of each gain's sites: about its variance."""
    slopes: Floats
    """The derivatives by `matrices[edge, class, above, below]`."""


class Store(NamedTuple):
    """Messages that outlast a run, at every site."""

    places: Ints
    """Of each slot: ~place in `messages[block]` if it is kept, else its own number."""
    messages: Singles
    posteriors: Singles


class Machine:
    """Holds the patterns, and room for messages. A run sets the weights of the unseen columns."""

    def __init__(self, patterns: Patterns, nodes: int) -> None:
        self.patterns = patterns
        self.sites = float(patterns.weights.sum(dtype=np.float64))
        self._slots = slots(nodes) + 2  # The last two are the interpreter's own.
        self._spaces: dict[int, tuple[tuple[Singles, Singles], Store]] = {}
        self._room = np.empty(0, np.float32)

    @property
    def columns(self) -> float:
        """The sites, with as many unseen ones as the last run expected."""
        return float(self.patterns.weights.sum())

    def run(self, program: Program, matrices: Floats, store: Store | None = None) -> Outcome:
        """The slots that a store keeps are read and written there."""
        singles = matrices.astype(np.float32)
        blocks, (_, classes, states, _) = len(self.patterns.cells), matrices.shape

        def piece(number: int) -> tuple[Floats, Floats]:
            scores = np.zeros((2, program.scores))
            slopes = np.zeros(matrices.shape if program.counts else (0, 0, 0, 0))
            space, unstored = self._space(classes)
            own = blocks * number // pieces, blocks * (number + 1) // pieces
            data = self.patterns, singles, *space, store or unstored
            interpret(program.operations, *own, *data, scores, slopes)
            return scores, slopes

        work = len(program.operations) * self.patterns.weights.size * classes * (states**2 // 3)
        shares = min(PIECES, work // (2 * _LEAST_WORK) * 2)
        pieces = min(blocks, max(shares, work // _MOST_WORK, 1))
        if pieces == 1:
            scores, slopes = piece(0)
            return Outcome(scores[0], scores[1], slopes)
        total: list[Floats] = []
        for start in range(0, pieces, 4 * jobs()):  # In rounds, to bound the memory for sums.
            for sums in parallel_map(piece, range(start, min(pieces, start + 4 * jobs()))):
                total = [*map(np.add, total, sums, total)] or [*sums]
        return Outcome(total[0][0], total[0][1], total[1])

    def store(self, kept: Ints, classes: int) -> Store | None:
        """Room for these slots, in place of the last store; None if that is too much."""
        blocks, message = len(self.patterns.cells), self._message(classes)
        size = blocks * len(kept) * math.prod(message)
        if 4 * size > min(max(_STORE_BYTES, 4 * self.patterns.cells.size), 3 * _STORE_BYTES):
            return None
        if size > len(self._room):
            self._room = _aligned(size)
        places = np.arange(self._slots)
        places[kept] = ~np.arange(len(kept))
        posteriors = np.empty((blocks, classes, message[-1]), np.float32)
        return Store(places, self._room[:size].reshape(blocks, -1, *message), posteriors)

    def _message(self, classes: int) -> tuple[int, ...]:
        states, width = self.patterns.permitted.shape[1], self.patterns.cells.shape[2]
        return (classes, width) if states == 2 else (classes, states, width)

    def _space(self, classes: int) -> tuple[tuple[Singles, Singles], Store]:
        """This thread's messages and work, and a store that keeps nothing."""
        found = self._spaces.get(threading.get_ident())
        if found is None or found[0][0].shape[1] != classes:
            message = self._message(classes)
            messages, work = (
                _aligned(self._slots, *message),
                _aligned(ROWS + 1, classes, message[-1]),
            )
            messages[ONES] = 1
            unstored = Store(np.arange(self._slots), messages[None], work[ROWS:])
            found = self._spaces[threading.get_ident()] = (messages, work), unstored
        return found


def _aligned(*shape: int) -> Singles:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)
