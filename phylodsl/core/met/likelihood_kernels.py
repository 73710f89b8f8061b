"""Felsenstein's pruning, over blocks of sites that stay in the processor's cache."""

import math
from typing import Any

from phylodsl.core.arrays import Codes, Floats, Nodes
from phylodsl.core.kernels import fast_kernel, inner

_LOW = 1e-120
"""Values are looked at once they may have sunk this far; two such still have a product."""
_SAFE = 1e-70
"""They are rescaled only if one has in fact sunk this far."""


@inner
def _sunk(values: Floats, width: Any) -> bool:
    low = 0
    for state in range(len(values)):
        for site in range(width):
            low += values[state, site] < _SAFE
    return low > 0


@inner
def _stash(values: Floats, logs: Floats, width: Any) -> None:
    """Move each state's value into its own logarithm: at a wide node, the last may yet win."""
    for state in range(len(values)):
        for site in range(width):
            logs[state, site] += math.log(values[state, site])
            values[state, site] = 1.0


@inner
def _restore(values: Floats, logs: Floats, width: Any, total: Floats) -> None:
    """Bring the logarithms back, less the largest of each site, which goes to `total`."""
    for site in range(width):
        top = -math.inf
        for state in range(len(values)):
            if values[state, site] != 1.0:
                logs[state, site] += math.log(values[state, site])
            top = max(top, logs[state, site])
        total[site] += top
        for state in range(len(values)):
            gap = logs[state, site] - top
            values[state, site] = math.exp(gap) if gap < 0 else 1.0
            logs[state, site] = 0.0


@inner
def look_up(tips: Floats, cells: Codes, message: Floats) -> None:
    """`message = tips[:, cells]`. A choice among a few codes vectorises, as indexing does not."""
    last = tips.shape[1] - 1
    for above in range(len(tips)):
        into, tip = message[above], tips[above]
        if last < 6:
            a, b, c = tip[0], tip[min(1, last)], tip[min(2, last)]
            d, e, f = tip[min(3, last)], tip[min(4, last)], tip[last]
            for site in range(len(cells)):
                code = cells[site]
                x, y, z = (b, d, f) if code & 1 else (a, c, e)
                into[site] = z if code & 4 else y if code & 2 else x
        else:
            for site in range(len(cells)):
                into[site] = tip[cells[site]]


@inner
def multiply(matrix: Floats, values: Floats, out: Floats, width: Any) -> None:
    """`out = matrix @ values`, by blocks of two rows and four columns as far as they fit."""
    count = len(matrix)
    rows, columns = count - count % 2, count - count % 4
    for i in range(0, rows, 2):
        for j in range(0, columns, 4):
            upper, lower = matrix[i, j:], matrix[i + 1, j:]
            a, b, c, d = upper[0], upper[1], upper[2], upper[3]
            e, f, g, h = lower[0], lower[1], lower[2], lower[3]
            for s in range(width):
                w, x, y, z = values[j, s], values[j + 1, s], values[j + 2, s], values[j + 3, s]
                out[i, s] = (out[i, s] if j else 0.0) + a * w + b * x + c * y + d * z
                out[i + 1, s] = (out[i + 1, s] if j else 0.0) + e * w + f * x + g * y + h * z
    for i in range(count):
        for j in range(columns if i < rows else 0, count, 2):
            k = min(j + 1, count - 1)
            a, b = matrix[i, j], matrix[i, k] if k > j else 0.0
            for s in range(width):
                out[i, s] = (out[i, s] if j else 0.0) + a * values[j, s] + b * values[k, s]


@fast_kernel
def prune_sites(
    order: Nodes,
    slots: Nodes,
    parents: Nodes,
    rows: Nodes,
    matrices: Floats,
    floors: Floats,
    tips: Floats,
    codes: Codes,
    start: int,
    values: Floats,
    logs: Floats,
    bounds: Floats,
    chances: Floats,
    scales: Floats,
) -> None:
    """The sites from `start` on have the likelihoods `chances`, times e to what `scales` gain.

    The root's matrix has its distribution in every row. `floors[node]` is the least by which an
    edge can multiply a value, so that `bounds[0, slot]` tells when to look for underflow;
    `bounds[1, slot]` says that logarithms are stashed. `tips[row, above, code]` is a cell's chance.
    """
    count, message = matrices.shape[1], values[-1]
    for first in range(0, len(chances), values.shape[2]):
        width = min(values.shape[2], len(chances) - first)
        for step in range(len(order) - 1, -1, -1):
            node = order[step]
            slot, target = slots[node], slots[max(parents[node], 0)]
            bound, product = floors[node], values[target]
            if rows[node] >= 0:
                cells = codes[rows[node], start + first : start + first + width]
                look_up(tips[rows[node]], cells, message)
            else:
                if bounds[1, slot]:
                    _restore(values[slot], logs[slot], width, scales[first:])
                    bounds[0, slot], bounds[1, slot] = 1.0, 0.0
                bound *= bounds[0, slot]
                multiply(matrices[node], values[slot], message, width)
            for above in range(count):
                into, sent = product[above], message[above]
                if slot == target:
                    for site in range(width):
                        into[site] = sent[site]
                else:
                    for site in range(width):
                        into[site] *= sent[site]
            bounds[0, target] = bound if slot == target else bound * bounds[0, target]
            if node and bounds[0, target] < _LOW:
                bounds[0, target] = _SAFE
                if _sunk(product, width):
                    _stash(product, logs[target], width)
                    bounds[0, target], bounds[1, target] = 1.0, 1.0
        for site in range(width):
            chances[first + site] = values[0, 0, site]
