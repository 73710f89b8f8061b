"""Comparing and summarising trees by their splits, the bipartitions of the taxa by an edge.

A split is known by a fingerprint: the exclusive or of a 128-bit number for each taxon on the side
without the first taxon. That takes linear time, and two splits collide with chance 2^-128.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, pairwise
from random import Random

import numpy as np

from phylodsl.core.ancestry import path_up
from phylodsl.core.arrays import Floats
from phylodsl.core.clades import median, taxa_below
from phylodsl.core.errors import PhyloError
from phylodsl.core.rooting import hanging, reroot, reshaped
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree, preorder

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


def consensus(trees: Sequence[Tree], threshold: float = 0.5) -> Tree:
    """The tree of the splits in more than `threshold` of the trees, or in all of them.

    Supports are the shares, unless all must be 1, and lengths the means over the trees with the
    split. It is rooted if as many of the trees are rooted on one edge.
    """
    if not trees:
        raise PhyloError("an empty list of trees has no consensus", argument="trees")
    taxa = trees[0].taxa
    found = [fingerprints(tree, taxa) for tree in trees]
    if len(taxa) < 3:
        return trees[0]
    counts = Counter(chain.from_iterable(map(set, found)))
    kept = {split for split, n in counts.items() if n / len(trees) > threshold or n == len(trees)}
    # Hung from the first taxon, the splits are clades: its own is the root's, which holds the rest.
    first = found[0][trees[0].leaves[0]]
    above = _nesting(trees, found, kept - {0}, taxa)
    edges = [first, first, *(split for split in above if split != first)]
    number = {split: node for node, split in enumerate(edges) if node != 1}
    order, parents = preorder([-1, 0, *(number[above[split]] for split in edges[2:])])
    edges = [0, *(edges[node] for node in order[1:])]
    names = {found[0][leaf]: name for leaf, name in zip(trees[0].leaves, taxa, strict=True)}
    supports = lengths = None
    if threshold < 1:
        shares = [counts[s] / len(trees) if s and s not in names else np.nan for s in edges]
        supports = np.array(shares)
    if all(tree.lengths is not None for tree in trees):
        totals = _total_lengths(trees, found)
        lengths = np.array([totals[split] / counts[split] if split else np.nan for split in edges])
    result = Tree(parents, tuple(map(names.get, edges)), lengths, supports, rooted=False)
    return _commonly_rooted(result, trees, found, threshold)


def _nesting(
    trees: Sequence[Tree], found: list[list[int]], kept: set[int], taxa: Sequence[str]
) -> dict[int, int]:
    """The smallest kept split around each one (Amenta, Clarke and St. John, 2003).

    Any two majority splits share a tree, so it is the nearest kept ancestor in one of the trees.
    """
    above: dict[int, int] = {}
    size: dict[int, int] = {}
    for tree, split_above in zip(trees, found, strict=True):
        parents, split_of = tree.parents.tolist(), list(split_above)
        path = path_up(parents, tree.leaves.item(_places(tree, taxa)[0]))
        for lower, upper in pairwise(path):
            parents[upper], split_of[upper] = lower, split_above[lower]
        order = path[1:] + sorted(set(range(tree.nodes)).difference(path))
        sizes = (tree.degrees == 0).astype(int).tolist()
        for node in reversed(order):
            sizes[parents[node]] += sizes[node]
        nearest = [split_above[path[0]]] * tree.nodes
        for node in order:
            split, outer = split_of[node], nearest[parents[node]]
            nearest[node] = split if split in kept else outer
            if split in kept:
                size[split] = sizes[node]
                if split != outer and (split not in above or size[outer] < size[above[split]]):
                    above[split] = outer
        # A split that has skipped its true place is counted twice in the one that it hangs from.
        inside: dict[int, int] = defaultdict(int)
        for split, outer in above.items():
            inside[outer] += size[split]
        if len(size) == len(kept) and all(size[outer] == inside[outer] for outer in inside):
            break
    return above


def _total_lengths(trees: Sequence[Tree], found: list[list[int]]) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    for tree, each in zip(trees, found, strict=True):
        assert tree.lengths is not None
        for split, length in zip(each, tree.lengths.tolist(), strict=True):
            totals[split] += length
    return totals


def _commonly_rooted(
    result: Tree, trees: Sequence[Tree], found: list[list[int]], threshold: float
) -> Tree:
    """Root the consensus where enough of the trees have a root with the same branches."""
    roots = [
        frozenset(each[child] for child in (tree.parents == 0).nonzero()[0].tolist())
        if tree.rooted
        else frozenset()
        for tree, each in zip(trees, found, strict=True)
    ]
    branches, count = Counter(roots).most_common(1)[0]
    if not branches or 0 in branches or (count / len(trees) <= threshold and count < len(trees)):
        return result
    model = trees[roots.index(branches)]
    sides = [taxa_below(model, child) for child in model.children[0][:3]]
    if len(sides) == 2:
        return reroot(result, sides[0])
    centre = median(result, [side[0] for side in sides])
    return replace(reshaped(result, hanging(result, centre)), rooted=True)
