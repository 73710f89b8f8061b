"""The dynamic programs of the load problem."""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.kernels import inner, kernel
from phylodsl.core.labelling.forest import Forest
from phylodsl.core.labelling.load.subsets import Subsets


class Scratch(NamedTuple):
    """Room for `best_sets`."""

    cost: Floats
    """The least cost of a subtree, for each set of each of a character's nodes."""
    offset: Ints
    """Where each node's costs start."""
    table: Floats
    image: Ints
    position: Ints

    @classmethod
    def of(cls, forest: Forest, sets: Subsets, entries: int) -> "Scratch":
        count, most = sets.without.shape
        offset, image, position = (
            np.empty(len(each), np.int64) for each in (forest.parent, sets.size, sets.among)
        )
        return cls(np.empty(entries), offset, np.empty((count + 1, most + 1)), image, position)


@inner
def _cross_edge(sets: Subsets, below: Floats, edge: Floats, table: Floats) -> None:
    """`table[C, a]`: the least cost of an edge and its subtree, under a parent with a states, of
    which those in C are open to the child.

    An edge's cost depends only on the sizes of the two sets and of what they share. So instead of
    trying all pairs of sets, pass the best cost of each size down to subsets, and then up again.
    """
    most, size, without = len(edge) - 1, sets.size, sets.without
    for each in range(len(below)):
        for b in range(size[each], most + 1):
            table[each, b] = below[each] if b == size[each] else np.inf
    for each in range(len(below) - 1, 0, -1):
        for j in range(size[each]):
            smaller = without[each, j]
            for b in range(size[each], most + 1):
                table[smaller, b] = min(table[smaller, b], table[each, b])
    spare = len(table) - 1
    for each in range(len(below)):
        shared = size[each]
        for b in range(shared, most + 1):
            table[spare, b] = table[each, b]
        for a in range(shared, most + 1):
            least = np.inf
            for b in range(shared, most + 1):
                least = min(least, table[spare, b] + edge[a, b, shared])
            for j in range(shared):
                least = min(least, table[without[each, j], a])
            table[each, a] = least


@kernel
def best_sets(
    forest: Forest,
    characters: Ints,
    sets: Subsets,
    edge: Floats,
    start: Floats,
    root: Floats,
    shares: Floats,
    values: Floats,
    scratch: Scratch,
) -> None:
    """Put each character's least cost in `values`. The slots that earn it are set to 1 in `shares`.

    `edge[a, b, c]` is the cost from a states to b states, c of them shared. `start` and `root`
    give, by its size, the cost of a set at any inner node and at the root.
    """
    first, up, size, top, without = forest.first, forest.up, sets.size, sets.top, sets.without
    cost, offset, table, image, position = scratch
    image[0] = 0
    for character in characters:
        low, high, end = forest.nodes[character], forest.nodes[character + 1], 0
        for node in range(low, high):
            width = first[node + 1] - first[node]
            offset[node], end = end, end + sets.among[width]
            needed = width if forest.whole[node] else 1
            for each in range(sets.among[width]):
                if forest.cell[node] < 0:
                    cost[offset[node] + each] = start[size[each]]
                else:
                    cost[offset[node] + each] = 0.0 if size[each] == needed else np.inf

        for node in range(low, high - 1):
            above, count = forest.parent[node], sets.among[first[node + 1] - first[node]]
            _cross_edge(sets, cost[offset[node] : offset[node] + count], edge, table)
            for at in range(first[above + 1] - first[above]):
                position[at] = -1
            for slot in range(first[node], first[node + 1]):
                if up[slot] >= 0:
                    position[up[slot] - first[above]] = slot - first[node]
            cost[offset[above]] += table[0, 0]
            for each in range(1, sets.among[first[above + 1] - first[above]]):
                rest, at = image[without[each, size[each] - 1]], position[top[each]]
                image[each] = rest if at < 0 else sets.among[at] + sets.rank[rest]
                cost[offset[above] + each] += table[image[each], size[each]]

        for node in range(high - 1, low - 1, -1):
            above, held, least, best = forest.parent[node], 0, np.inf, 0
            for slot in range(first[above], first[above + 1] if above >= 0 else 0):
                held += shares[slot] > 0
            for each in range(sets.among[first[node + 1] - first[node]]):
                if each:
                    slot = up[first[node] + top[each]]
                    shared = slot >= 0 and shares[slot] > 0
                    image[each] = image[without[each, size[each] - 1]] + shared
                total = edge[held, size[each], image[each]] if above >= 0 else root[size[each]]
                if total + cost[offset[node] + each] < least:
                    least, best = total + cost[offset[node] + each], each
            if above < 0:
                values[character] = least
            while best:
                shares[first[node] + top[best]] = 1.0
                best = without[best, size[best] - 1]


@inner
def _edge_cost(above: Ints, below: Ints, edge: Floats) -> float:
    a = b = shared = 0
    for at in range(len(above)):
        a += above[at] >= 0
        b += below[at] >= 0
        for state in below:
            shared += state >= 0 and state == above[at]
    return float(edge[a, b, shared])


@kernel
def lift(
    forest: Forest, held: Ints, edge: Floats, choice: Ints, values: Floats, cost: Floats
) -> None:
    """Put each character's least cost in `values`, where state s stands for the set `held[s]`.

    Each node's `choice` becomes one of those sets, or -1 if there are no data.
    """
    first, state = forest.first, forest.state
    cost[:] = 0.0
    for node in range(len(forest.parent)):
        above = forest.parent[node]
        for slot in range(first[above], first[above + 1] if above >= 0 else 0):
            least = np.inf
            for own in range(first[node], first[node + 1]):
                if cost[own] < least:
                    step = _edge_cost(held[state[slot]], held[state[own]], edge)
                    least = min(least, cost[own] + step)
            cost[slot] += least
    for character in range(len(values)):
        for node in range(forest.nodes[character + 1] - 1, forest.nodes[character] - 1, -1):
            above, least, choice[node] = forest.parent[node], np.inf, -1
            for own in range(first[node], first[node + 1]):
                step = _edge_cost(held[choice[above]], held[state[own]], edge) if above >= 0 else 0
                if cost[own] + step < least:
                    least, choice[node] = cost[own] + step, state[own]
            if above < 0:
                values[character] = least if choice[node] >= 0 else 0.0
