"""The two-state triple: Equations 2.13 to 2.22, rearranged so that noise can be clamped."""

import math

from phylodsl.core.arrays import Floats
from phylodsl.core.kernels import inner, kernel

_TINY = 1e-15


@inner
def _clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def solve_two_states(moments: Floats, meeting: Floats, paths: Floats) -> None:
    """`moments[t]`: the means of x, z and y, the covariance without each, and the third moment.

    Each covariance is the product of two paths' weights, which gives u's correlation with each
    leaf, and the third central moment then gives u's odds. Keeping the first at most 1, and the
    second within what each leaf allows, preserves the leaves' frequencies and strong relations.
    """
    for t in range(len(moments)):
        row, y = moments[t], moments[t, 2]
        spreads = relations = 1.0
        for leaf in range(3):
            row[leaf] = _clamped(row[leaf], _TINY, 1 - _TINY)
            spreads *= math.sqrt(row[leaf] * (1 - row[leaf]))
        one, kept = 0.5, 0.0
        if row[3] and row[4] and row[5]:
            signs = math.copysign(1.0, row[4]), math.copysign(1.0, row[3]), 1.0
            for leaf in range(3):
                correlation = abs(row[3 + leaf]) * math.sqrt(row[leaf] * (1 - row[leaf])) / spreads
                row[3 + leaf] = _clamped(correlation, _TINY * _TINY, 1.0)
                relations *= math.sqrt(row[3 + leaf])
            low, high, reach = -math.inf, math.inf, 1.0
            for leaf in range(3):
                beside = max(row[3 + (leaf + 1) % 3], row[3 + (leaf + 2) % 3])
                reach = _clamped(relations / row[3 + leaf], beside, 1.0)
                odds = signs[leaf] * math.log(row[leaf] / (1 - row[leaf]))
                low = max(low, odds + 2 * math.log(reach))
                high = min(high, odds - 2 * math.log(reach))
            skew = signs[0] * signs[1] * row[6] / (relations * spreads)
            log_odds = _clamped(-2 * math.asinh(skew / 2), low, high)
            one = 1 / (1 + math.exp(-log_odds))
            kept = reach * math.sqrt(row[2] * (1 - row[2])) * 2 * math.cosh(log_odds / 2)
        meeting[t, 0], meeting[t, 1] = 1 - one, one
        paths[t, 0, 1] = _clamped(y - one * kept, 0.0, 1.0)
        paths[t, 1, 0] = _clamped(1 - y - (1 - one) * kept, 0.0, 1.0)
        paths[t, 0, 0], paths[t, 1, 1] = 1 - paths[t, 0, 1], 1 - paths[t, 1, 0]
