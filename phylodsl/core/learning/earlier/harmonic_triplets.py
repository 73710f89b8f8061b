"""Csűrös and Kao's harmonic greedy triplets, in quadratic time.

`far[x, y]` is e to the distance, so sums of distances are products, and the triplet with the
largest harmonic mean of closenesses is the one with the least sum of `far`.
"""

import math

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.kernels import inner, kernel

_STEPS = 256  # Between two chances for Ctrl-C.
_MISPLACED = 1e100  # Ranks a triplet whose centre is off its edge after all that are on theirs.


def harmonic_triplets(far: Floats) -> Ints:
    """Each node's parent, with the leaves first.

    `ends[node, 0]` and `ends[node, 1]` hold the triplets that define the lower and upper end of
    the edge above a node, with the leaf that lies beyond the edge last. A leaf defines itself.
    """
    count = len(far)
    first = np.full(3, far.sum(1).argmin())
    _complete_triplet(far, first)
    parents, ends = np.full(2 * count - 2, -1), np.zeros((2 * count - 2, 2, 3), np.int64)
    ends[:count, 0] = np.arange(count)[:, None]
    parents[first] = count
    ends[first, 1] = first[[[1, 2, 0], [2, 0, 1], [0, 1, 2]]]
    costs, edges = np.full(count, np.inf), np.zeros(count, np.int64)
    fresh = first.copy()
    for node in range(count + 1, len(parents), _STEPS):
        _grow(far, parents, ends, costs, edges, fresh, node, min(node + _STEPS, len(parents)))
    return parents


@kernel
def _complete_triplet(far: Floats, triplet: Ints) -> None:
    """Find the two leaves that make the closest triplet with the first."""
    x, best = triplet[0], math.inf
    for y in range(len(far)):
        for z in range(y):
            if y != x and z != x and far[x, y] + far[x, z] + far[y, z] < best:
                best, triplet[1], triplet[2] = far[x, y] + far[x, z] + far[y, z], y, z


@inner
def _judge(far: Floats, ends: Ints, edge: int, leaf: int) -> tuple[float, int, int]:
    """The cost of the closest triplet of `leaf` and one leaf from each end, and those two."""
    worst = 0.0
    for end in range(2):
        a, b, beyond = ends[edge, end, 0], ends[edge, end, 1], ends[edge, end, 2]
        if a != b:
            across = min(far[a, leaf] * far[b, beyond], far[b, leaf] * far[a, beyond])
            worst = max(worst, far[beyond, leaf] * far[a, b] / across)
    best, below, above = math.inf, 0, 0
    for i in range(2):
        for j in range(2):
            x, y = ends[edge, 0, i], ends[edge, 1, j]
            cost = far[x, y] + far[x, leaf] + far[y, leaf]
            if cost < best:
                best, below, above = cost, x, y
    return best if worst <= 1 else best * worst * _MISPLACED, below, above


@kernel
def _grow(
    far: Floats, parents: Ints, ends: Ints, costs: Floats, edges: Ints, fresh: Ints,
    start: int, stop: int,
) -> None:  # fmt: skip
    """Add the inner nodes from `start` to `stop`. Each leaf outside remembers its best edge."""
    for node in range(start, stop):
        leaf = -1
        for outside in range(len(far)):
            if parents[outside] < 0:
                if edges[outside] == fresh[0]:
                    costs[outside] = math.inf
                for i in range(3):
                    cost = _judge(far, ends, fresh[i], outside)[0]
                    if cost < costs[outside]:
                        costs[outside], edges[outside] = cost, fresh[i]
                if leaf < 0 or costs[outside] < costs[leaf]:
                    leaf = outside
        if costs[leaf] >= _MISPLACED:
            for edge in range(node):
                if parents[edge] >= 0:
                    cost = _judge(far, ends, edge, leaf)[0]
                    if cost < costs[leaf]:
                        costs[leaf], edges[leaf] = cost, edge
        edge = edges[leaf]
        _, below, above = _judge(far, ends, edge, leaf)
        parents[node], parents[edge], parents[leaf] = parents[edge], node, node
        for i in range(3):
            ends[node, 1, i] = ends[edge, 1, i]
        ends[node, 0, 0], ends[node, 0, 1], ends[node, 0, 2] = below, leaf, above
        ends[edge, 1, 0], ends[edge, 1, 1], ends[edge, 1, 2] = above, leaf, below
        ends[leaf, 1, 0], ends[leaf, 1, 1], ends[leaf, 1, 2] = below, above, leaf
        fresh[0], fresh[1], fresh[2] = edge, node, leaf
