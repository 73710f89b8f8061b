"""The running scale of a block's sites, and the scores and weights that come of it.

`work[row, class, site]` holds the scale as mantissas and exponents, so that it cannot underflow on
a tree of any size. WEIGHT has each class's share of a site's weight. The other rows are scratch.
"""

import math
from typing import Any

import numpy as np

from phylodsl.core.kernels import inner

Array = Any
ZERO, ONE, LOG_TWO = np.float32(0), np.float32(1), 0.6931471805599453
FRACTION, UNIT, BIAS, SHIFT = np.int32(0x7FFFFF), np.int32(0x3F800000), np.int32(127), np.int32(23)
WEIGHT, MANTISSA, EXPONENT, NORM, TOP, LOG, ROWS = range(7)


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
def rescale(work: Array, rate: int, site: int, factor: Array) -> None:
    scale = work[MANTISSA, rate, site] * factor
    work[MANTISSA, rate, site] = _mantissa(scale)
    work[EXPONENT, rate, site] += _exponent(scale)


@inner
def reset(work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            work[MANTISSA, rate, site], work[EXPONENT, rate, site] = ONE, ZERO


@inner
def invert(work: Array, posterior: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            scale = posterior[rate, site] / work[MANTISSA, rate, site]
            work[MANTISSA, rate, site] = _mantissa(scale)
            work[EXPONENT, rate, site] = _exponent(scale) - work[EXPONENT, rate, site]


@inner
def close(work: Array) -> None:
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
def add_score(weights: Array, work: Array, scores: Array, number: int) -> None:
    score = square = ZERO
    for site in range(work.shape[2]):
        log = work[LOG, 0, site] + work[TOP, 0, site] * np.float32(LOG_TWO)
        score += weights[site] * log
        square += weights[site] * log * log
    scores[0, number] += score
    scores[1, number] += square


@inner
def log_likelihood(patterns: Any, block: int, work: Array, posterior: Array) -> float:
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
def share_weights(weights: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            share = work[MANTISSA, rate, site] / work[NORM, 0, site]
            work[WEIGHT, rate, site] = weights[site] * share
