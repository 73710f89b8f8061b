"""A second look at each inner edge of a binary tree, through the quartet of branches around it.

The insertion decides once, from the leaves placed so far. With all of them in place, and pooled,
the same quartets are far less noisy.
"""

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.learning.moments.relations import Relations
from phylodsl.core.learning.pac.branches import Branches
from phylodsl.core.learning.pac.insertion import insert
from phylodsl.core.tree import Tree, preorder
from phylodsl.core.trees.rooting import contracted, merged_into

_REACH = 2
_ROUNDS = 4


def refined_tree(relations: Relations, c: float = 0.0, d: float = 0.0, wary: bool = False) -> Tree:
    """Insert, regroup at each edge as its quartet asks, and only then contract from 1 − `d`.

    If `wary`, an edge must be longer than that to stay in a wide multifurcation.
    """
    tree = insert(relations, c, 0.0, relations.moments.sites)
    for left in reversed(range(_ROUNDS + 1)):
        edges, around, products = _quartets(Branches(tree, relations, c))
        if not left or not products.argmax(1).any():
            break
        tree = _regrouped(tree, edges, around, products)
    if d == 0:
        return tree
    weights = np.zeros(tree.nodes)
    weights[edges] = (products[:, 1] * products[:, 2]) ** 0.25 / products[:, 0] ** 0.5
    short = weights >= 1 - d
    if not short.any():
        return tree
    if wary:
        short = weights >= 1 - np.minimum(d * _luck(tree, short), 0.5)
    return contracted(tree, short)


def _luck(tree: Tree, short: Bools) -> Floats:
    """How many times `d` an edge can seem to measure, as the best pairing of many branches."""
    homes = merged_into(tree, short)
    above = homes[tree.parents]
    branches = np.bincount(above[~short][1:], minlength=tree.nodes)
    luck: Floats = np.log(np.maximum(branches[above], branches[homes]).clip(1)) / 3
    return luck.clip(1)


def _quartets(branches: Branches) -> tuple[Ints, Ints, Floats]:
    """The inner edges, the four directions around each, and the strength of its three groupings.

    The first two directions lead to the edge's children, and the third to a sibling. A grouping's
    strength is the product over its two pairs: first as they stand, then with the sibling beside
    either child. The other two are the first times the edge's squared weight (Equation 2.27).
    """
    from phylodsl.core.learning.pac.branch_kernels import weigh_groupings

    edges = (~branches.cut & (branches.rows < 0)).nonzero()[0]
    above = branches.others[2 * edges]
    above = np.where(above[:, :1] % 2, above[:, ::-1], above)
    around = np.concatenate([branches.others[2 * edges + 1], above], 1)
    products = np.ones((len(edges), 3))
    weigh_groupings(branches.strengths, *branches.pool(around, _REACH), products)
    return edges, around, products


def _regrouped(tree: Tree, edges: Ints, around: Ints, products: Floats) -> Tree:
    """Make the nearest-neighbour interchanges that share no node, the clearest first."""
    parents, busy = tree.parents.copy(), set()
    best, gains = products.argmax(1), products.max(1) / products[:, 0]
    for index in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1)].tolist():
        lower, upper = edges[index], tree.parents[edges[index]]
        if lower not in busy and upper not in busy:
            busy |= {lower, upper}
            parents[around[index, [2, 2 - best[index]]] // 2] = lower, upper
    return tree.rebuilt(*preorder(parents))
