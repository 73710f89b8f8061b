"""exp(Q) and its derivative, for more than two states, by scaling and squaring a Taylor series.

The matrices are too small to vectorise, so LANES of them, one for each edge and class, are taken
side by side. `work[3, 2, states, states, LANES]` holds three such stacks, each with its derivative.
"""

from typing import Any

from phylodsl.core.kernels import fast_kernel, inner
from phylodsl.core.learning.ml.em.transition_kernels import LEAST
from phylodsl.core.learning.ml.machine.state_kernels import following

Array = Any
LANES = 32
_SERIES = (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0)
_SMALL = 1 / 16  # The series is good to ten digits where no rate of leaving a state is greater.


@fast_kernel
def exponentiate(
    changes: Array, rates: Array, slopes: Array, work: Array, matrices: Array, seen: Array
) -> None:
    """Fill in the matrices, and, if there are `slopes`, the histories that they imply."""
    others, classes, deriving = work.shape[2] - 1, len(rates), len(slopes) > 0
    for start in range(0, len(changes) * classes, LANES):
        lanes, halvings, fastest = min(LANES, len(changes) * classes - start), 0, 0.0
        for lane in range(lanes):
            edge, rate = divmod(start + lane, classes)
            for i in range(others + 1):
                leaving = 0.0
                for j in range(others):
                    work[0, 0, i, j + (j >= i), lane] = rates[rate] * changes[edge, i * others + j]
                    leaving += rates[rate] * changes[edge, i * others + j]
                work[0, 0, i, i, lane], fastest = -leaving, max(fastest, leaving)
                for j in range(others + 1 if deriving else 0):
                    work[0, 1, j, i, lane] = slopes[edge, rate, i, j]
        while fastest > _SMALL:
            halvings, fastest = halvings + 1, fastest / 2
        result = work[_power_series(work, halvings, deriving)]
        for lane in range(lanes):
            edge, rate = divmod(start + lane, classes)
            for i in range(others + 1):
                for j in range(others + 1):
                    matrices[edge, rate, i, j] = max(result[0, i, j, lane], LEAST)
                for j in range(others if deriving else 0):
                    change, other = i * others + j, j + (j >= i)
                    jumps = work[0, 0, i, other, lane] * result[1, other, i, lane]
                    seen[0, edge, rate, change] = jumps
                    seen[1, edge, rate, change] = result[1, i, i, lane]


@inner
def _power_series(work: Array, halvings: int, deriving: bool) -> int:
    """From stack 0, by Horner's rule and then squaring. Returns the stack with the result."""
    old = 1
    for turn in range(len(_SERIES) + halvings):
        new, summing = 3 - old, turn < len(_SERIES)
        left, factor = (0, 0.5**halvings) if summing else (old, 1.0)
        for part in range(1 + deriving):
            _identity(work[new, part], _SERIES[turn] if summing and not part else 0.0)
            for first in range(part + 1 if turn else 0):
                _add_product(work[new, part], factor, work[left, first], work[old, part - first])
        old = new
    return old


@inner
def _identity(stack: Array, factor: float) -> None:
    for i in range(len(stack)):
        for j in range(len(stack)):
            for lane in range(LANES):
                stack[i, j, lane] = factor if i == j else 0.0


@inner
def _add_product(total: Array, factor: float, left: Array, right: Array) -> None:
    states = len(total)
    for k in range(0, states, 4):
        m, n, o = following(k, states)
        f, g, h = factor * (m > k), factor * (n > m), factor * (o > n)
        for i in range(states):
            for j in range(states):
                for lane in range(LANES):
                    total[i, j, lane] += (
                        factor * left[i, k, lane] * right[k, j, lane]
                        + f * left[i, m, lane] * right[m, j, lane]
                        + g * left[i, n, lane] * right[n, j, lane]
                        + h * left[i, o, lane] * right[o, j, lane]
                    )
