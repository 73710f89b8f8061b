"""The interpreter of the machine's `operations`, with every inner loop over a block's sites.

With two states a message is one ratio, P(data | 1) / P(data | 0), indexed by class and site. With
more it has an axis for the state as well. numba compiles only the branch that the number of axes
selects. All is in single precision.

`work[row, class, site]` holds the rest. The scale is kept there as mantissas and exponents, so it
cannot underflow on a tree of any size.
"""

import math
from typing import Any

import numpy as np

from phylodsl.core.kernels import fast_kernel, inner
from phylodsl.core.learning.ml.operations import COUNT, FALL, INVERT, RISE, SHARE, TOTAL

Array = Any
ZERO, ONE, LOG_TWO = np.float32(0), np.float32(1), 0.6931471805599453
FRACTION, UNIT, BIAS, SHIFT = np.int32(0x7FFFFF), np.int32(0x3F800000), np.int32(127), np.int32(23)
WEIGHT, MANTISSA, EXPONENT, NORM, TOP, LOG, ROWS = range(7)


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
        _reset(work)
        for step in range(len(program)):
            row = program[step]
            kind, edge, leaf = row[0], row[2], row[5] < 0
            t, p, q, r, s = _places(row, places)
            target = messages[t] if t >= 0 else kept[~t]
            a, b = messages[p] if p >= 0 else kept[~p], messages[q] if q >= 0 else kept[~q]
            c, d = messages[r] if r >= 0 else kept[~r], messages[s] if s >= 0 else kept[~s]
            if kind > COUNT:
                if messages.ndim == 3:
                    _meet_ratios(target, c, d, work)
                else:
                    _meet(target, c, d, work)
                if kind == INVERT:
                    _invert(work, posterior)
                    continue
                _close(work)
                if kind == TOTAL:
                    scores[0, 0] += _total(patterns, block, work, posterior)
                else:
                    _score(weights, work, scores, edge)
                if kind >= SHARE:
                    _share(weights, work)
                _reset(work)
                continue
            matrix, cells = matrices[edge], leaves[~row[5] if leaf else 0]
            if messages.ndim == 3:
                if kind == FALL:
                    _fall_ratios(target, a, b, matrix)
                elif kind == RISE and leaf:
                    _rise_leaf(target, cells, matrix, work)
                elif kind == RISE:
                    _rise_ratios(target, c, d, matrix, work)
                elif leaf:
                    _count_leaf(a, b, cells, matrix, work, slopes[edge])
                else:
                    _count_ratios(a, b, c, d, matrix, work, slopes[edge])
            else:
                spare = messages[-1]
                if leaf and kind != FALL:
                    _decode(spare, cells, patterns.permitted, work)
                else:
                    _multiply(spare, a if kind == FALL else c, b if kind == FALL else d, work)
                if kind == COUNT:
                    _count(spare, a, b, target, messages[-2], work, slopes[edge])
                else:
                    _send(target, spare, matrix, kind == RISE, work)


@inner
def _places(row: Array, places: Array) -> Array:
    below = places[max(row[5], 0)], places[row[6]]
    return places[row[1]], places[row[3]], places[row[4]], below[0], below[1]


@inner
def _mantissa(value: Array) -> Array:
    return np.int32(np.float32(value).view(np.int32) & FRACTION | UNIT).view(np.float32)


@inner
def _exponent(value: Array) -> Array:
    return np.float32(np.int32((np.float32(value).view(np.int32) >> SHIFT) - BIAS))


@inner
def _power(exponent: Array) -> Array:
    return np.int32((np.int32(exponent) + BIAS) << SHIFT).view(np.float32)


@inner
def _rescale(work: Array, rate: int, site: int, factor: Array) -> None:
    scale = work[MANTISSA, rate, site] * factor
    work[MANTISSA, rate, site] = _mantissa(scale)
    work[EXPONENT, rate, site] += _exponent(scale)


@inner
def _reset(work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            work[MANTISSA, rate, site], work[EXPONENT, rate, site] = ONE, ZERO


@inner
def _invert(work: Array, posterior: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            scale = posterior[rate, site] / work[MANTISSA, rate, site]
            work[MANTISSA, rate, site] = _mantissa(scale)
            work[EXPONENT, rate, site] = _exponent(scale) - work[EXPONENT, rate, site]


@inner
def _close(work: Array) -> None:
    """Sum the scale over the classes into NORM, and leave its logarithm in TOP and LOG."""
    top, sums, logs = work[TOP, 0], work[NORM, 0], work[LOG, 0]
    for site in range(work.shape[2]):
        top[site], sums[site] = work[EXPONENT, 0, site], ZERO
    for rate in range(1, work.shape[1]):
        for site in range(work.shape[2]):
            top[site] = max(top[site], work[EXPONENT, rate, site])
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            # A class 2^40 times less likely than another is held there, clear of denormal numbers.
            behind = max(work[EXPONENT, rate, site] - top[site], np.float32(-40))
            work[MANTISSA, rate, site] *= _power(behind)
            sums[site] += work[MANTISSA, rate, site]
    for site in range(work.shape[2]):
        # log x = 2 artanh((x − 1) / (x + 1)) for x near 1; the library's log would not vectorise.
        power = _exponent(sums[site] * np.float32(2**0.5))
        x = sums[site] * _power(-power)
        z = (x - ONE) / (x + ONE)
        tail = np.float32(2 / 3) + z * z * (np.float32(2 / 5) + z * z * np.float32(0.2927))
        logs[site], top[site] = z + z + z * z * z * tail, top[site] + power


@inner
def _score(weights: Array, work: Array, scores: Array, number: int) -> None:
    score = square = ZERO
    for site in range(work.shape[2]):
        log = work[LOG, 0, site] + work[TOP, 0, site] * np.float32(LOG_TWO)
        score += weights[site] * log
        square += weights[site] * log * log
    scores[0, number] += score
    scores[1, number] += square


@inner
def _total(patterns: Any, block: int, work: Array, posterior: Array) -> float:
    """The block's log-likelihood, in double precision. Gives the unseen columns their weights."""
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            posterior[rate, site] = work[MANTISSA, rate, site] / work[NORM, 0, site]
    weights, layouts, excluded = patterns.weights[block], patterns.layouts[block], patterns.excluded
    # The scale has summed over the classes, and over the states above the root.
    mixing, score = math.log(work.shape[1] * patterns.permitted.shape[1]), 0.0
    for site in range(len(layouts) * excluded):
        weights[site] = ZERO
    for site in range(work.shape[2]):
        score += weights[site] * (work[LOG, 0, site] + work[TOP, 0, site] * LOG_TWO - mixing)
    for layout in range(len(layouts)):
        sites, seen = range(layout * excluded, (layout + 1) * excluded), 1.0
        for site in sites:
            chance = math.exp(work[LOG, 0, site] + work[TOP, 0, site] * LOG_TWO - mixing)
            weights[site], seen = chance, max(seen - chance, 1e-6)
        for site in sites:
            weights[site] *= layouts[layout] / seen
        score -= layouts[layout] * math.log(seen)
    return score


@inner
def _share(weights: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            share = work[MANTISSA, rate, site] / work[NORM, 0, site]
            work[WEIGHT, rate, site] = weights[site] * share


@inner
def _meet_ratios(a: Array, b: Array, c: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            _rescale(work, rate, site, ONE + a[rate, site] * b[rate, site] * c[rate, site])


@inner
def _entries(matrix: Array, rate: int) -> Array:
    return matrix[rate, 0, 0], matrix[rate, 0, 1], matrix[rate, 1, 0], matrix[rate, 1, 1]


@inner
def _add(slopes: Array, rate: int, sums: Array) -> None:
    slopes[rate, 0, 0] += sums[0]
    slopes[rate, 0, 1] += sums[1]
    slopes[rate, 1, 0] += sums[2]
    slopes[rate, 1, 1] += sums[3]


@inner
def _rise_ratios(target: Array, c: Array, d: Array, matrix: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        for site in range(work.shape[2]):
            below = c[rate, site] * d[rate, site]
            norm = stay + gain * below
            target[rate, site] = (loss + keep * below) / norm
            _rescale(work, rate, site, norm)


@inner
def _rise_leaf(target: Array, cells: Array, matrix: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        absent, present = loss / stay, keep / gain
        for site in range(work.shape[2]):
            cell = cells[site]
            target[rate, site] = absent if cell == 0 else present if cell == 1 else ONE
            _rescale(work, rate, site, stay if cell == 0 else gain if cell == 1 else ONE)


@inner
def _fall_ratios(target: Array, a: Array, b: Array, matrix: Array) -> None:
    for rate in range(len(target)):
        stay, gain, loss, keep = _entries(matrix, rate)
        for site in range(target.shape[1]):
            above = a[rate, site] * b[rate, site]
            target[rate, site] = (gain + keep * above) / (stay + loss * above)


@inner
def _count_ratios(
    a: Array, b: Array, c: Array, d: Array, matrix: Array, work: Array, slopes: Array
) -> None:
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        stays = gains = losses = keeps = ZERO
        for site in range(work.shape[2]):
            above, below = a[rate, site] * b[rate, site], c[rate, site] * d[rate, site]
            share = work[WEIGHT, rate, site] / (stay + gain * below + above * (loss + keep * below))
            stays += share
            gains += share * below
            losses += share * above
            keeps += share * above * below
        _add(slopes, rate, (stays, gains, losses, keeps))


@inner
def _count_leaf(
    a: Array, b: Array, cells: Array, matrix: Array, work: Array, slopes: Array
) -> None:
    """A missing cell says nothing of its edge, so it is left out, which also hastens EM."""
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        stays = gains = losses = keeps = ZERO
        for site in range(work.shape[2]):
            cell, above = cells[site], a[rate, site] * b[rate, site]
            chance = (stay if cell == 0 else gain) + above * (loss if cell == 0 else keep)
            share = work[WEIGHT, rate, site] / chance
            absent, present = share if cell == 0 else ZERO, share if cell == 1 else ZERO
            stays += absent
            gains += present
            losses += absent * above
            keeps += present * above
        _add(slopes, rate, (stays, gains, losses, keeps))


@inner
def _dot(a: Array, b: Array, c: Array, sums: Array) -> None:
    for i in range(len(a)):
        for site in range(len(sums)):
            sums[site] = a[i, site] * b[i, site] * c[i, site] + (sums[site] if i else ZERO)


@inner
def _meet(a: Array, b: Array, c: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        _dot(a[rate], b[rate], c[rate], work[NORM, rate])
        for site in range(work.shape[2]):
            _rescale(work, rate, site, work[NORM, rate, site])


@inner
def _multiply(target: Array, a: Array, b: Array, work: Array) -> None:
    """With the sum over the states in NORM."""
    for rate in range(work.shape[1]):
        for i in range(target.shape[1]):
            for site in range(work.shape[2]):
                target[rate, i, site] = product = a[rate, i, site] * b[rate, i, site]
                work[NORM, rate, site] = product + (work[NORM, rate, site] if i else ZERO)


@inner
def _decode(target: Array, cells: Array, permitted: Array, work: Array) -> None:
    missing, sets = np.uint8(target.shape[1]), False
    for site in range(work.shape[2]):
        sets |= cells[site] > missing
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            work[NORM, rate, site] = ONE
        for i in range(target.shape[1]):
            for site in range(work.shape[2]):
                held = (cells[site] == np.uint8(i)) | (cells[site] == missing)
                target[rate, i, site] = ONE if held else ZERO
    # Sets of states are rare, and looking every cell up would not vectorise.
    for site in range(work.shape[2] if sets else 0):
        if cells[site] > missing:
            for rate in range(work.shape[1]):
                for i in range(target.shape[1]):
                    target[rate, i, site] = permitted[cells[site], i]


@inner
def _four(rows: Array, j: int) -> Array:
    """States are taken four at a time, which saves loads and stores. The last one fills up."""
    last = len(rows) - 1
    return rows[j], rows[min(j + 1, last)], rows[min(j + 2, last)], rows[min(j + 3, last)]


@inner
def _send(target: Array, message: Array, matrix: Array, rising: bool, work: Array) -> None:
    """Send a message along an edge, divided by its sum."""
    for rate in range(work.shape[1]):
        norm, states = work[NORM, rate], message.shape[1]
        if rising:
            for site in range(work.shape[2]):
                _rescale(work, rate, site, norm[site])
        for site in range(work.shape[2]):
            norm[site] = ONE / norm[site]
        for j in range(0, states, 4):
            w, x, y, z = _four(message[rate], j)
            for i in range(states):
                sent = target[rate, i]
                e, f, g, h = _four(matrix[rate, i] if rising else matrix[rate, :, i], j)
                f, g = f if j + 1 < states else ZERO, g if j + 2 < states else ZERO
                h = h if j + 3 < states else ZERO
                for site in range(work.shape[2]):
                    part = e * w[site] + f * x[site] + g * y[site] + h * z[site]
                    sent[site] = part * norm[site] + (sent[site] if j else ZERO)


@inner
def _count(
    below: Array, a: Array, b: Array, risen: Array, above: Array, work: Array, slopes: Array
) -> None:
    for rate in range(work.shape[1]):
        share, states = work[LOG, rate], below.shape[1]
        _dot(a[rate], b[rate], risen[rate], share)
        for site in range(work.shape[2]):
            share[site] = work[WEIGHT, rate, site] / (share[site] * work[NORM, rate, site])
        for i in range(states):
            for site in range(work.shape[2]):
                above[rate, i, site] = a[rate, i, site] * b[rate, i, site] * share[site]
        for j in range(0, states, 4):
            w, x, y, z = _four(below[rate], j)
            for i in range(0, states, 2):
                u, v = above[rate, i], above[rate, min(i + 1, states - 1)]
                uw = ux = uy = uz = vw = vx = vy = vz = ZERO
                for site in range(work.shape[2]):
                    uw, ux = uw + u[site] * w[site], ux + u[site] * x[site]
                    uy, uz = uy + u[site] * y[site], uz + u[site] * z[site]
                    vw, vx = vw + v[site] * w[site], vx + v[site] * x[site]
                    vy, vz = vy + v[site] * y[site], vz + v[site] * z[site]
                for offset in range(min(4, states - j)):
                    slopes[rate, i, j + offset] += (uw, ux, uy, uz)[offset]
                    if i + 1 < states:
                        slopes[rate, i + 1, j + offset] += (vw, vx, vy, vz)[offset]
