"""Anderson acceleration of EM, for many independent problems at once, in logarithms."""

import math
from typing import Any

from phylodsl.core.kernels import fast_kernel, inner

Array = Any
MEMORY = 6
BEST, KNOWN, NEWEST, STATUS = range(4)
"""Of a problem: its best value, how many steps it remembers, and the place of the last."""
_FURTHEST = 2.0  # No logarithm is extrapolated further than this beyond its plain step.


@fast_kernel
def advance(
    alive: Array,
    logs: Array,
    events: Array,
    values: Array,
    slack: float,
    history: Array,
    status: Array,
    system: Array,
    promises: Array,
) -> None:
    """`logs[0, row]` is a point of problem `alive[row]`, and `logs[1, row]` its plain update.

    The point is replaced by the next. One that turned out worse is dropped for the last plain step.
    """
    for row in range(len(alive)):
        point, image, weights, own = logs[0, row], logs[1, row], events[row], status[alive[row]]
        images, steps = history[alive[row], 0], history[alive[row], 1]
        promises[row] = 0
        for i in range(len(point)):
            promises[row] += weights[i] * (image[i] - point[i]) ** 2
        known, newest = 1, int(own[NEWEST])
        if values[row] >= own[BEST] - slack or own[KNOWN] <= 1:
            known, newest = min(int(own[KNOWN]) + 1, MEMORY), (newest + 1) % MEMORY
            own[BEST] = values[row]
            for i in range(len(point)):
                images[newest, i], steps[newest, i] = image[i], image[i] - point[i]
        own[KNOWN], own[NEWEST] = known, newest
        _mix(steps, newest, known - 1, weights, system)
        for i in range(len(point)):
            point[i] = 0
        for age in range(known - 1):
            earlier, share = images[newest - 1 - age], system[age, known - 1]
            for i in range(len(point)):
                point[i] += share * (earlier[i] - images[newest, i])
        furthest, along = _FURTHEST, 0.0
        for i in range(len(point)):
            furthest = max(furthest, math.fabs(point[i]))
            along += weights[i] * (point[i] + steps[newest, i]) * steps[newest, i]
        # Beside a saddle the mixture leads back to it, against the plain step, so it is reversed.
        furthest = math.copysign(furthest, along)
        for i in range(len(point)):
            point[i] = images[newest, i] + point[i] * (_FURTHEST / furthest)


@inner
def _mix(steps: Array, newest: int, count: int, weights: Array, system: Array) -> None:
    """Into column `count`: the shares of the earlier steps that best cancel the newest."""
    step = steps[newest]
    for age in range(count):
        one = steps[newest - 1 - age]
        for other_age in range(age, count + 1):
            other, product = steps[newest - 1 - other_age], 0.0
            for i in range(len(step)):
                difference = step[i] - (other[i] if other_age < count else 0.0)
                product += weights[i] * (step[i] - one[i]) * difference
            system[age, other_age] = system[other_age, age] = product
        system[age, age] = system[age, age] * (1 + 1e-5) + 1e-14
    for pivot in range(count):
        for column in range(count, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
            for age in range(count):
                if age != pivot:
                    system[age, column] -= system[age, pivot] * system[pivot, column]
