"""The thesis's topology: leaves are inserted in the order of their links (Section 2.4)."""

import numpy as np

from phylodsl.core.arrays import Ints
from phylodsl.core.learning.moments.relations import Relations
from phylodsl.core.tree import Tree, unrooted_tree

_STEPS = 512  # Between two chances for Ctrl-C.


def insert(relations: Relations, c: float = 0.0, d: float = 0.0, sites: float = np.inf) -> Tree:
    """The d-contraction of each related set, binary where d is 0; several hang from one node.

    With finite `sites`, Step 2 discounts each candidate by four of its standard errors.
    """
    count, sets = len(relations.strengths), relations.links.related_sets(c)
    # A node that is not in use stays its own parent.
    parents, top = np.arange(2 * count + 1), 2 * count if len(sets) > 1 else -1
    for members in sets:
        leaves = relations.links.order[members]
        root = count + members.start if len(leaves) > 1 else leaves[0]
        if len(leaves) > 3:
            above = _insert_set(relations, members, float(c), float(d), 4 / sites**0.5)
            used = np.concatenate([leaves, np.bincount(above[above >= 0]).nonzero()[0]])
            shift = members.start - 2  # The kernel numbers inner nodes from count + 2.
            parents[np.where(used < count, used, used + shift)] = above[used] + shift
        else:
            parents[leaves] = root
        parents[root] = top
    if len(sets) > 1:
        parents[top] = -1
    return unrooted_tree(parents, relations.moments.taxa)


def _insert_set(relations: Relations, members: slice, c: float, d: float, noise: float) -> Ints:
    """The parent of each node, numbered as in the kernel."""
    from phylodsl.core.learning.pac import insertion_kernels as kernels

    order, partners = relations.links.order[members], relations.links.partners[members]
    count = len(relations.strengths)
    nodes, ratios = np.full((6, count + len(order)), -1), np.zeros((6, count + len(order)))
    first = order[:3]
    nodes[kernels.BRANCH] = 0
    nodes[kernels.PARENT, first] = nodes[kernels.DOWNWARDS, 0] = count + 2
    nodes[kernels.BELOW, first], nodes[kernels.ABOVE, first] = first, (order[1], *partners[1:3])
    for step in range(3, len(order), _STEPS):
        stop = min(step + _STEPS, len(order))
        kernels.insert_leaves(
            relations.strengths, order, partners, nodes, ratios, step, stop, c, d, noise
        )
    parents: Ints = nodes[kernels.PARENT]
    return parents
