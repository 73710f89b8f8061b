"""The leaves near each edge of a tree, which are the ones that say most about it.

A direction is an edge seen from one end: 2v leads down to node v, and 2v + 1 up from it.
"""

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.moments.relations import Relations
from phylodsl.core.tree import Tree


class Branches:
    """A tree as its directions, without the edges that no link of strength `c` crosses."""

    def __init__(self, tree: Tree, relations: Relations, c: float) -> None:
        from phylodsl.core.learning.pac.branch_kernels import cross_edges, rank_directions

        self.strengths, nodes, parents = relations.strengths, tree.nodes, tree.parents.astype(int)
        node_of = dict(zip(tree.taxa, tree.leaves.tolist(), strict=True))
        leaves = np.array([node_of[name] for name in relations.moments.taxa])
        self.rows = np.full(nodes, -1)
        """Each leaf's row in the moments; -1 for an inner node."""
        self.rows[leaves] = np.arange(len(leaves))

        self.nearest, across = np.zeros(2 * nodes, int), np.full(nodes, -1.0)
        """For each direction, the far end of the strongest link across its edge."""
        ranked = (-relations.links.strengths).argsort(kind="stable")[:-1]
        cross_edges(
            parents, leaves, ranked, *relations.links, np.arange(nodes), self.nearest, across
        )
        self.cut = across < c

        self.origins = np.full(2 * nodes, -1)
        """The node where each direction starts, or -1 if its edge is cut or is the identity."""
        self.counts = np.zeros(nodes, int)
        """How many directions start at each node."""
        self.strongest = np.zeros((nodes, 4), int)
        """For each node, its three strongest directions, and a spare place."""
        self.others = np.zeros((2 * nodes, 2), int)
        """For each direction, the two strongest others from the same node."""
        self.onward = np.zeros((2 * nodes, 2), int)
        """For each direction, the two strongest that continue it; itself twice at a leaf."""
        found = self.origins, self.counts, self.strongest, self.others, self.onward
        rank_directions(parents, self.rows, self.cut, across, np.zeros((2, nodes), int), *found)

    def pool(self, directions: Ints, reach: int) -> tuple[Ints, Floats]:
        """The nearest leaves, from `reach` nodes further on, and how much to rely on each.

        A random choice among them is itself a leaf of that branch, and one with less noise.
        """
        from phylodsl.core.learning.pac.branch_kernels import pool_leaves

        leaves = np.empty((directions.size, 1 << reach), int)
        weights = np.empty(leaves.shape)
        pool_leaves(self.strengths, self.nearest, self.onward, directions.ravel(), leaves, weights)
        return leaves, weights
