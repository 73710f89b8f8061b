"""Transition matrices and expected histories in closed form: see `transitions`."""

import math
from typing import Any

from phylodsl.core.kernels import kernel

Array = Any
LEAST = 1e-9
"""No chance is smaller, so that products of four ratios fit in single precision."""


@kernel
def fill_matrices(changes: Array, rates: Array, single_jump: bool, matrices: Array) -> None:
    """Without `single_jump` there must be two states."""
    others = matrices.shape[2] - 1
    for edge in range(len(changes)):
        for rate in range(len(rates)):
            own, matrix, reach = changes[edge], matrices[edge, rate], 0.0
            for i in range(others + 1):
                leaving = 0.0
                for j in range(others):
                    leaving += own[i * others + j]
                if single_jump or i == 0:
                    total = leaving if single_jump else own[0] + own[1]
                    reach = -math.expm1(-rates[rate] * total) / total
                matrix[i, i] = max(1 - reach * leaving, LEAST)
                for j in range(others):
                    matrix[i, j + (j >= i)] = max(reach * own[i * others + j], LEAST)


@kernel
def single_histories(
    changes: Array, rates: Array, matrices: Array, slopes: Array, seen: Array
) -> None:
    others = matrices.shape[2] - 1
    for edge in range(len(changes)):
        for rate in range(len(rates)):
            matrix, slope = matrices[edge, rate], slopes[edge, rate]
            for i in range(others + 1):
                leaving = jumps = 0.0
                for j in range(others):
                    count = slope[i, j + (j >= i)] * matrix[i, j + (j >= i)]
                    seen[0, edge, rate, i * others + j] = count
                    leaving, jumps = leaving + changes[edge, i * others + j], jumps + count
                leaving = max(rates[rate] * leaving, 1e-5)
                dwelling = slope[i, i] * matrix[i, i] + jumps * (
                    1 / leaving - 1 / math.expm1(leaving)
                )
                for j in range(others):
                    seen[1, edge, rate, i * others + j] = dwelling


@kernel
def binary_histories(changes: Array, rates: Array, slopes: Array, seen: Array) -> None:
    """With P = exp(Q) = I + reach Q, integrate P(s) E P(1 − s) over s."""
    for edge in range(len(changes)):
        for rate in range(len(rates)):
            slope = slopes[edge, rate]
            gain, loss = rates[rate] * changes[edge, 0], rates[rate] * changes[edge, 1]
            total = gain + loss
            linear, square = 1 / 2 - total / 6, 1 / 6 - total / 12
            if total >= 1e-3:
                reach = -math.expm1(-total) / total
                linear = (1 - reach) / total
                square = (2 * linear - reach) / total
            both = square * (
                gain * (slope[0, 1] - slope[0, 0]) + loss * (slope[1, 0] - slope[1, 1])
            )
            for i in range(2):
                forth, back = (loss, gain) if i else (gain, loss)
                stay, flip = slope[i, i], slope[i, 1 - i]
                dwelling = stay + linear * (forth * (flip - 2 * stay) + back * slope[1 - i, i])
                moving = flip + linear * (back * (stay - flip + slope[1 - i, 1 - i]) - forth * flip)
                seen[0, edge, rate, i] = max(forth * (moving + back * both), 0.0)
                seen[1, edge, rate, i] = max(dwelling - forth * both, 0.0)
