"""The tree under search: rooted, with at most two children a node, whose numbers never change."""

from collections.abc import Sequence

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.ml.tree.topology_kernels import FIELDS, FIRST, NONE, PARENT, survey
from phylodsl.core.tree import Tree, preorder


class Topology:
    """Leaves come first, numbered as the patterns' rows. An edge has its lower node's number."""

    def __init__(self, children: Ints, leaves: int, joints: int = 0) -> None:
        self.leaves, self.nodes = leaves, len(children)
        self.root = self.nodes * (self.nodes - 1) // 2 - int(np.maximum(children, 0).sum())
        self.joints = slice(self.nodes - joints, self.nodes)
        """Nodes that only take a multifurcation apart: their edges change nothing."""
        self.table = np.full((self.nodes + 1, FIELDS), NONE)
        """As in `topology_kernels`."""
        self.table[:-1, :PARENT], self.table[NONE, FIRST] = children, self.root
        self.children, self.parents = self.table[:-1, :PARENT], self.table[:-1, PARENT]
        self.order = np.empty(self.nodes + 1, np.int64)
        """NONE, and then the nodes in preorder."""
        survey(self.table, np.ones(self.nodes, np.int64), self.order)

    def siblings(self, nodes: Ints) -> Ints:
        siblings: Ints = self.children[self.parents[nodes]].sum(-1) - nodes
        return siblings

    def midpoint(self, lengths: Floats) -> int:
        """The node below the edge that holds the middle of the longest path."""
        children, edge = self.children.tolist(), lengths.tolist()
        height = [0.0] * (self.nodes + 1)  # From the top of a node's edge; 0 for NONE.
        for node in self.order[:0:-1].tolist():
            first, second = children[node]
            height[node] = edge[node] + max(height[first], height[second])
        node, behind = self.root, 0.0
        while True:
            short, long = sorted(children[node], key=height.__getitem__)
            behind = max(behind, height[short]) + edge[long]
            if long < self.leaves or behind >= height[long] - edge[long]:
                return int(long)
            node = long

    def rerooted(self, node: int, values: Floats) -> tuple["Topology", Floats]:
        """The root moves to the edge above `node`. `values[edge]` add up along paths."""
        path = [node]
        while self.parents[path[-1]] != self.root:
            path.append(int(self.parents[path[-1]]))
        if len(path) == 1:
            return self, values
        children, moved = self.children.copy(), values.copy()
        *sides, other = self.siblings(np.array(path))
        children[path[1:]] = np.column_stack([sides, [*path[2:], other]])
        children[self.root] = path[:2]
        moved[path[1:]] = values[path[:-1]]
        moved[path[:2]] /= 2
        moved[other] += values[path[-1]]
        return Topology(children, self.leaves), moved

    def tree(self, taxa: Sequence[str]) -> tuple[Tree, Ints]:
        """The same tree as a value, and the node here of each of its nodes."""
        old, parents = preorder(self.parents)
        names = tuple(taxa[node] if node < self.leaves else None for node in old.tolist())
        return Tree(parents, names), old.astype(np.int64)


def topology_of(tree: Tree, rows: Sequence[int]) -> tuple[Topology, Ints]:
    """The tree, whose leaves are these rows, and the new number of each of its nodes."""
    numbers = np.empty(tree.nodes, np.int64)
    numbers[tree.leaves] = rows
    numbers[tree.degrees > 0] = np.arange(len(rows), tree.nodes)
    below = numbers[1 + np.argsort(tree.parents[1:], kind="stable")]
    starts, children = np.cumsum(tree.degrees) - tree.degrees, np.full((tree.nodes, 2), NONE)
    for side in range(2):
        children[numbers[tree.degrees > side], side] = below[starts[tree.degrees > side] + side]
    joints: list[int] = []
    for node in np.flatnonzero(tree.degrees > 2):
        group = below[starts[node] :][: tree.degrees[node]].tolist()
        while len(group) > 2:
            # Pairing children that stand far apart keeps every partial product of ratios typical
            # of the whole, so that single precision holds it.
            half, first = len(group) // 2, tree.nodes + len(joints) // 2
            joints += [group[i + side] for i in range(half) for side in (0, half)]
            group = [*group[2 * half :], *range(first, first + half)]
        children[numbers[node]] = group
    children = np.append(children, np.array(joints, np.int64)).reshape(-1, 2)
    return Topology(children, len(rows), len(joints) // 2), numbers
