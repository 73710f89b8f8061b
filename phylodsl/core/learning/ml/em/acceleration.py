"""Anderson acceleration of EM, for many independent problems at once."""

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.ml.em.acceleration_kernels import MEMORY, STATUS, advance
from phylodsl.core.learning.ml.em.process import bounded


class Accelerator:
    def __init__(self, problems: int, size: int, slack: float) -> None:
        """A point may be worse than the best by `slack` and still be built on."""
        history = np.zeros((problems, 2, MEMORY, size))
        self._memory = slack, history, np.zeros((problems, STATUS)), np.empty((MEMORY, MEMORY))

    def advance(self, alive: Ints, step: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The next points of these problems, and twice the gain that their plain updates promise.

        `step[:, row]` has a point, its plain update, and the expected events behind each
        parameter, which are the curvature of EM's bound in its logarithm.
        """
        logs, promises = np.log(step[:2]), np.empty(len(alive))
        advance(alive, logs, step[2], values, *self._memory, promises)
        return bounded(np.exp(logs[0])), promises
