"""Messages for two states: one ratio, P(data | 1) / P(data | 0), for each class and site."""

from typing import Any

from phylodsl.core.kernels import inner
from phylodsl.core.learning.ml.machine.scale_kernels import ONE, WEIGHT, ZERO, rescale

Array = Any


@inner
def meet_ratios(a: Array, b: Array, c: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            rescale(work, rate, site, ONE + a[rate, site] * b[rate, site] * c[rate, site])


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
def rise_ratios(target: Array, c: Array, d: Array, matrix: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        for site in range(work.shape[2]):
            below = c[rate, site] * d[rate, site]
            norm = stay + gain * below
            target[rate, site] = (loss + keep * below) / norm
            rescale(work, rate, site, norm)


@inner
def rise_leaf(target: Array, cells: Array, matrix: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        stay, gain, loss, keep = _entries(matrix, rate)
        absent, present = loss / stay, keep / gain
        for site in range(work.shape[2]):
            cell = cells[site]
            target[rate, site] = absent if cell == 0 else present if cell == 1 else ONE
            rescale(work, rate, site, stay if cell == 0 else gain if cell == 1 else ONE)


@inner
def fall_ratios(target: Array, a: Array, b: Array, matrix: Array) -> None:
    for rate in range(len(target)):
        stay, gain, loss, keep = _entries(matrix, rate)
        for site in range(target.shape[1]):
            above = a[rate, site] * b[rate, site]
            target[rate, site] = (gain + keep * above) / (stay + loss * above)


@inner
def count_ratios(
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
def count_leaf(a: Array, b: Array, cells: Array, matrix: Array, work: Array, slopes: Array) -> None:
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
