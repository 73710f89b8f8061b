"""The chance of every leaf pattern, as a matrix of low rank that is never held whole.

The leaves are parted into two sides, which index rows and columns. Given the states of a few inner
nodes that separate them, the sides are independent, so the matrix is a product of two thin ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.met.model import Met
from phylodsl.core.tree import Tree

_SMALL = 1 << 12
"""Up to this many patterns are simply listed."""
_LARGEST_TABLE = 1 << 26


class Factors(NamedTuple):
    """`left @ right` has the chance of each pattern."""

    left: Floats
    right: Floats


def _joint(met: Met, nodes: Sequence[int], shown: Sequence[int]) -> Floats:
    """`table[class, state of nodes[0], state of nodes[1], ...]`, given the class.

    Leaves take only the `shown` states, which rise.
    """
    classes, count = met.roots.shape
    identity = np.eye(count)[None]
    tip = identity if len(shown) == count else identity[:, :, shown]
    degrees, parents = met.tree.degrees.tolist(), met.tree.parents.tolist()
    # For each node: chances by its own state of the patterns below it, and whose patterns they are.
    tables = {node: (identity if degrees[node] else tip, [node]) for node in nodes}
    for node in range(max(nodes), 0, -1):
        if node in tables:
            table, axes = tables.pop(node)
            edge = met.matrices[:, node]
            table = edge if table is identity else edge @ table
            if parents[node] in tables:
                other, others = tables[parents[node]]
                if other.shape[2] > table.shape[2]:
                    table, axes, other, others = other, others, table, axes
                table = (other[..., None] * table[:, :, None]).reshape(classes, count, -1)
                axes = others + axes
            tables[parents[node]] = table, axes
    table, axes = tables[0]
    shape = [count if degrees[node] else tip.shape[2] for node in axes]
    table = (met.roots[:, None] @ table).reshape(classes, *shape)
    return table.transpose(0, *(axes.index(node) + 1 for node in nodes))


def factorised(mets: Sequence[Met], leaves: Ints, shown: list[int]) -> list[Factors] | None:
    """Each model's factors, with patterns in one order; None if even they are too large.

    `leaves[model, taxon]` is a taxon's node in each model.
    """
    taxa = leaves.shape[1]
    if len(shown) ** taxa <= _SMALL or taxa == 1:
        return [
            Factors(met.weights[None], _joint(met, own, shown).reshape(len(met.weights), -1))
            for met, own in zip(mets, leaves.tolist(), strict=True)
        ]
    side = _best_side(mets, leaves, len(shown))
    factors = []
    for met, own in zip(mets, leaves, strict=True):
        between = _separator(met.tree, own, side)
        patterns = len(shown) ** int((~side).sum())
        if met.roots.size * len(met.states) ** len(between) * patterns > _LARGEST_TABLE:
            return None
        rank = len(met.weights) * len(met.states) ** len(between)
        left, right = (
            _joint(met, between + own[part].tolist(), shown).reshape(rank, -1)
            for part in (side, ~side)
        )
        given = left.sum(axis=1)
        scale = np.repeat(met.weights, rank // len(met.weights)) / np.where(given > 0, given, 1)
        factors.append(Factors(np.ascontiguousarray(left.T * scale), right))
    return factors


def _best_side(mets: Sequence[Met], leaves: Ints, shown: int) -> Bools:
    """Up to half of the taxa, such that few nodes separate them from the rest in every tree."""
    taxa = leaves.shape[1]

    def costs(sides: Bools) -> Floats:
        rank = sum(
            len(met.weights) * len(met.states) ** _cuts(met.tree, own, sides)[0].min(axis=0)
            for met, own in zip(mets, leaves, strict=True)
        )
        size = sides.sum(axis=0)
        # An entry of a factor costs about as much as 500 multiplications of the product.
        work: Floats = rank * (
            1 + 500 * (shown ** -size.astype(float) + float(shown) ** (size - taxa))
        )
        return np.where((size > 0) & (2 * size <= taxa), work, np.inf)

    # Start from the best run of neighbours in a tree's leaf order, then move one taxon at a time.
    places = (leaves.argsort().argsort()[:, None] - np.arange(taxa)[:, None]) % taxa
    sizes = np.arange(max(1, taxa // 4), taxa // 2 + 1)
    sides = (places[:, :, None] < sizes[:, None]).reshape(-1, taxa).T
    best, side = np.inf, sides[:, 0]
    while (found := costs(sides)).min() < best:
        best, side = found.min(), sides[:, found.argmin()]
        if best * shown**taxa < 2e8:
            break
        sides = side[:, None] ^ np.eye(taxa, dtype=np.bool_)
    return np.asarray(side)


def _cuts(tree: Tree, leaves: Ints, sides: Bools) -> Floats:
    """`cuts[node, role, side]`: the fewest separating nodes at or below a node, by its role.

    A node is joined to the side (role 0) or to the rest (1), or it separates them (2).
    """
    cuts = np.zeros((tree.nodes, 3, sides.shape[1]))
    cuts[:, 2] = 1
    cuts[leaves] = np.where(np.stack([sides, ~sides, sides & ~sides], axis=1), 0, np.inf)
    for node in range(tree.nodes - 1, 0, -1):
        own, parent = cuts[node], cuts[tree.parents[node]]
        joined = np.minimum(own[:2], own[2])
        parent[:2] += joined
        parent[2] += np.minimum(joined[0], joined[1])
    return cuts


def _separator(tree: Tree, leaves: Ints, side: Bools) -> list[int]:
    """The fewest inner nodes without which no path joins the side to the rest."""
    roles: list[int] = []
    cuts = _cuts(tree, leaves, side[:, None])[:, :, 0].tolist()
    for own, parent in zip(cuts, tree.parents.tolist(), strict=True):
        allowed = (0, 1, 2) if parent < 0 or roles[parent] == 2 else (roles[parent], 2)
        roles.append(min(allowed, key=own.__getitem__))
    return [node for node, role in enumerate(roles) if role == 2]
