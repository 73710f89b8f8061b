"""Comparing trees by their splits, the bipartitions of the taxa by an edge.

A split is known by a fingerprint: the exclusive or of a 128-bit number for each taxon on the side
without the first taxon. That takes linear time, and two splits collide with chance 2^-128.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from random import Random

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree

_FIRST = 1 << 128
"""The bit that only the first taxon has."""


@lru_cache(4)
def _marks(count: int) -> tuple[int, ...]:
    bits = Random(0).getrandbits
    return (_FIRST, *(bits(128) for _ in range(count - 1)))


def fingerprints(tree: Tree, taxa: Sequence[str]) -> list[int]:
    """The split above each node; 0 where an edge has every taxon on one side."""
    marks = _marks(len(taxa))
    leaves, parents = tree.leaves.tolist(), tree.parents.tolist()
    below = [0] * tree.nodes
    for mark, place in zip(marks, _places(tree, taxa), strict=True):
        below[leaves[place]] = mark
    for node in range(tree.nodes - 1, 0, -1):
        below[parents[node]] ^= below[node]
    everything = below[0]
    return [side ^ everything if side >= _FIRST else side for side in below]


def _places(tree: Tree, taxa: Sequence[str]) -> Sequence[int]:
    if tree.taxa == taxa:
        return range(len(taxa))
    return match_taxa(taxa, tree.taxa, ("the first tree", "the other tree"))


def splits(tree: Tree, taxa: Sequence[str]) -> set[int]:
    """The splits with at least two taxa on each side."""
    found = fingerprints(tree, taxa)
    return set(found).difference([0], map(found.__getitem__, tree.leaves.tolist()))


def robinson_foulds(a: Tree, b: Tree) -> int:
    """How many splits are in one tree and not in the other."""
    return len(splits(a, a.taxa) ^ splits(b, a.taxa))


def missed(true: Tree, other: Tree) -> int:
    """How many splits of the true tree the other lacks."""
    return len(splits(true, true.taxa) - splits(other, true.taxa))


def split_support(tree: Tree, trees: Iterable[Tree]) -> Floats:
    """The share of the trees that have the split above each node; NaN where all trees must."""
    counts: Counter[int] = Counter()
    total = 0
    for other in trees:
        counts.update(splits(other, tree.taxa))
        total += 1
    own = splits(tree, tree.taxa)
    found = fingerprints(tree, tree.taxa)
    return np.array([counts[each] / total if total and each in own else np.nan for each in found])
