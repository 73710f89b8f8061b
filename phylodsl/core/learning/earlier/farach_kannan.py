"""The tree fit of Agarwala, Bafna, Farach, Paterson and Thorup, which Farach and Kannan use."""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.kernels import kernel
from phylodsl.core.learning.moments.relations import link


class TreeFit(NamedTuple):
    parents: Ints
    """The leaves come first."""
    lengths: Floats
    error: float
    """The largest difference between a path's length and the given distance."""


def fit_tree(distances: Floats) -> TreeFit:
    """A tree metric whose L∞ error is at most 3 times the least possible. Overwrites `distances`.

    It is the best of those that keep every distance from one pivot leaf exactly. Seen from the
    pivot, the depths at which pairs part form an ultrametric, and single linkage fits that.
    """
    count = len(distances)
    np.fill_diagonal(distances, 0)
    pivot = int(distances.max(1).argmin())
    depths = distances[pivot].copy()
    parting = distances
    parting -= depths
    parting -= depths[:, None]
    parting /= -2
    parting[pivot] = parting[:, pivot] = 0
    order, _, links = link(parting, pivot)

    shift = max(0.0, -parting.min(), _excess(parting, order, links, depths))
    parents = _dendrogram(order[1:].tolist(), links[2:].tolist(), count)
    depths = np.concatenate([depths, np.maximum(links[2:] - shift, 0)])
    root = count + int(links[2:].argmin())
    parents[pivot] = root
    lengths = np.abs(depths - depths[parents])
    return TreeFit(parents, lengths, 2 * float(shift))


@kernel
def _excess(parting: Floats, order: Ints, links: Floats, depths: Floats) -> float:
    """Single linkage never parts a pair too early: the least shift that evens its error out."""
    shift = 0.0
    for step in range(1, len(order)):
        shift = max(shift, links[step] - min(depths[order[step - 1]], depths[order[step]]))
        linked = links[step]
        for earlier in range(step - 1, -1, -1):
            shift = max(shift, (linked - parting[order[step], order[earlier]]) / 2)
            linked = min(linked, links[earlier])
    return shift


def _dendrogram(leaves: list[int], partings: list[float], count: int) -> Ints:
    """The tree in which node `count + i`, at depth `partings[i]`, parts leaves i and i + 1."""
    parents = np.full(count + len(partings), -1)
    spine: list[int] = []
    for index, depth in enumerate(partings):
        below = leaves[index]
        while spine and partings[spine[-1] - count] > depth:
            parents[below] = spine[-1]
            below = spine.pop()
        parents[below] = count + index
        spine.append(count + index)
    parents[[*spine[1:], leaves[-1]]] = spine
    return parents
