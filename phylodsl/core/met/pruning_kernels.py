"""Felsenstein's pruning, over blocks of sites that stay in the processor's cache.

`prune_sites` keeps only what the likelihood needs. For histories, `gather` keeps every node's
values on the way up, and `scatter` comes back down.
"""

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
def _look_up(tips: Floats, cells: Codes, message: Floats) -> None:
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
def _multiply(matrix: Floats, values: Floats, out: Floats, width: Any) -> None:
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
                _look_up(tips[rows[node]], cells, message)
            else:
                if bounds[1, slot]:
                    _restore(values[slot], logs[slot], width, scales[first:])
                    bounds[0, slot], bounds[1, slot] = 1.0, 0.0
                bound *= bounds[0, slot]
                _multiply(matrices[node], values[slot], message, width)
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


@fast_kernel
def gather(
    parents: Nodes,
    stashes: Nodes,
    rows: Nodes,
    matrices: Floats,
    permitted: Floats,
    codes: Codes,
    below: Floats,
    logs: Floats,
    sent: Floats,
) -> None:
    """Make `below[node, state, site]` proportional to the chance of the leaves below, given that.

    A node with a row of `logs`, `stashes[node]`, keeps there what has sunk too low for a product.
    """
    count, sites = sent.shape
    for node in range(len(parents)):
        if rows[node] >= 0:
            _look_up(permitted, codes[rows[node]], below[node])
        else:
            for state in range(count):
                for s in range(sites):
                    below[node, state, s] = 1.0
    for node in range(len(parents) - 1, -1, -1):
        own, parent = stashes[node], parents[node]
        for s in range(sites if own >= 0 else 0):
            top = -1e300
            for state in range(count):
                logs[own, state, s] += math.log(below[node, state, s])
                top = max(top, logs[own, state, s])
            for state in range(count):
                below[node, state, s] = math.exp(logs[own, state, s] - top)
        if rows[node] < 0:
            for s in range(sites):
                sent[0, s] = 1e-300 + below[node, 0, s]
            for state in range(1, count):
                for s in range(sites):
                    sent[0, s] += below[node, state, s]
            for state in range(count):
                for s in range(sites):
                    below[node, state, s] /= sent[0, s]
        if node:
            _multiply(matrices[node], below[node], sent, sites)
            for state in range(count):
                for s in range(sites):
                    below[parent, state, s] *= sent[state, s]
                for s in range(sites if stashes[parent] >= 0 else 0):
                    if below[parent, state, s] < 1e-150:
                        logs[stashes[parent], state, s] += math.log(below[parent, state, s])
                        below[parent, state, s] = 1.0


@fast_kernel
def scatter(
    parents: Nodes,
    matrices: Floats,
    arrivals: Floats,
    present: int,
    share: Floats,
    weights: Floats,
    below: Floats,
    work: Floats,
    by_edge: Floats,
    by_site: Floats,
    by_both: Floats,
) -> None:
    """Turn `below` into each state's chance given all the leaves, times the class's `share`.

    `arrivals` are the matrices transposed, without their diagonals. The chances that an edge enters
    the `present` state, leaves it, and changes at all are added to `by_edge[:, node]` with the
    sites' weights, to `by_site`, and to `by_both[node]` unless that is empty.
    """
    count, sites = below.shape[1], below.shape[2]
    ratio, inflow, events = work[0, :count], work[1, :count], work[2]
    for node in range(len(parents)):
        parent = parents[node]
        _multiply(matrices[node], below[node], ratio, sites)
        for state in range(count):
            if node:
                for s in range(sites):
                    ratio[state, s] = below[parent, state, s] / (ratio[state, s] + 1e-305)
            else:
                for s in range(sites):
                    ratio[state, s] = share[s] / count / (ratio[state, s] + 1e-305)
        _multiply(arrivals[node], ratio, inflow, sites)
        for s in range(sites):
            events[0, s] = inflow[present, s] * below[node, present, s]
            events[1, s] = events[2, s] = 0.0
        for state in range(count):
            leaving, staying = arrivals[node, state, present], matrices[node, state, state]
            for s in range(sites):
                own = below[node, state, s]
                events[1, s] += leaving * ratio[present, s] * own
                events[2, s] += inflow[state, s] * own
                below[node, state, s] = (inflow[state, s] + staying * ratio[state, s]) * own
        for kind in range(3 if node else 0):
            total = 0.0
            for s in range(sites):
                total += weights[s] * events[kind, s]
                by_site[kind, s] += events[kind, s]
            by_edge[kind, node] += total
            for s in range(sites if len(by_both) else 0):
                by_both[node, kind, s] += events[kind, s]
