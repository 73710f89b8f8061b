"""The kernel that runs `operations`, in single precision.

Every inner loop is over a block's sites, and so vectorises. With two states the messages have one
axis fewer, and numba compiles only the branch that the number of axes selects.
"""

from typing import Any

from phylodsl.core.kernels import fast_kernel, inner
from phylodsl.core.learning.ml.machine.operations import COUNT, FALL, INVERT, RISE, SHARE, TOTAL
from phylodsl.core.learning.ml.machine.ratio_kernels import (
    count_leaf,
    count_ratios,
    fall_ratios,
    meet_ratios,
    rise_leaf,
    rise_ratios,
)
from phylodsl.core.learning.ml.machine.scale_kernels import (
    add_score,
    close,
    invert,
    log_likelihood,
    reset,
    share_weights,
)
from phylodsl.core.learning.ml.machine.state_kernels import count, decode, meet, multiply, send

Array = Any


@fast_kernel
def interpret(
    program: Array,
    start: int,
    stop: int,
    patterns: Any,
    matrices: Array,
    messages: Array,
    work: Array,
    store: Any,
    scores: Array,
    slopes: Array,
) -> None:
    """Run a program on some blocks of the patterns.

    Adds each score, and the sum of its sites' squares, to `scores`, and the derivatives by
    `matrices[edge, class, above, below]` to `slopes`. A slot with a negative place is in the store.
    """
    places, held, posteriors = store
    for block in range(start, stop):
        leaves, weights = patterns.cells[block], patterns.weights[block]
        kept, posterior = held[block % len(held)], posteriors[block % len(posteriors)]
        reset(work)
        for step in range(len(program)):
            row = program[step]
            kind, edge, leaf = row[0], row[2], row[5] < 0
            t, p, q, r, s = _places(row, places)
            target = messages[t] if t >= 0 else kept[~t]
            a, b = messages[p] if p >= 0 else kept[~p], messages[q] if q >= 0 else kept[~q]
            c, d = messages[r] if r >= 0 else kept[~r], messages[s] if s >= 0 else kept[~s]
            if kind > COUNT:
                if messages.ndim == 3:
                    meet_ratios(target, c, d, work)
                else:
                    meet(target, c, d, work)
                if kind == INVERT:
                    invert(work, posterior)
                    continue
                close(work)
                if kind == TOTAL:
                    scores[0, 0] += log_likelihood(patterns, block, work, posterior)
                else:
                    add_score(weights, work, scores, edge)
                if kind >= SHARE:
                    share_weights(weights, work)
                reset(work)
                continue
            matrix, cells = matrices[edge], leaves[~row[5] if leaf else 0]
            if messages.ndim == 3:
                if kind == FALL:
                    fall_ratios(target, a, b, matrix)
                elif kind == RISE and leaf:
                    rise_leaf(target, cells, matrix, work)
                elif kind == RISE:
                    rise_ratios(target, c, d, matrix, work)
                elif leaf:
                    count_leaf(a, b, cells, matrix, work, slopes[edge])
                else:
                    count_ratios(a, b, c, d, matrix, work, slopes[edge])
            else:
                spare = messages[-1]
                if leaf and kind != FALL:
                    decode(spare, cells, patterns.permitted, work)
                else:
                    multiply(spare, a if kind == FALL else c, b if kind == FALL else d, work)
                if kind == COUNT:
                    count(spare, a, b, target, messages[-2], work, slopes[edge])
                else:
                    send(target, spare, matrix, kind == RISE, work)


@inner
def _places(row: Array, places: Array) -> Array:
    below = places[max(row[5], 0)], places[row[6]]
    return places[row[1]], places[row[3]], places[row[4]], below[0], below[1]
