"""An order of the nodes in which a pass over the tree keeps only log n of them in memory."""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Nodes
from phylodsl.core.kernels import kernel
from phylodsl.core.tree import Tree


class Traversal(NamedTuple):
    """A preorder that visits each node's largest child last, which then takes over its slot."""

    order: Nodes
    slots: Nodes
    """Where each node's working values are kept."""
    parents: Nodes


def traversal(tree: Tree) -> Traversal:
    work = np.zeros((5, tree.nodes), np.int32)
    _schedule(tree.parents, work)
    return Traversal(work[0], work[1], tree.parents)


@kernel
def _schedule(parents: Nodes, work: Nodes) -> None:
    order, slots, sizes, largest, taken = work[0], work[1], work[2], work[3], work[4]
    for node in range(len(parents) - 1, 0, -1):
        parent = parents[node]
        sizes[node] += 1
        sizes[parent] += sizes[node]
        if largest[parent] == 0 or sizes[node] > sizes[largest[parent]]:
            largest[parent] = node
    sizes[0] += 1
    taken[0] = 1
    # Once a node is placed, its size becomes the place where its subtree ends.
    for node in range(1, len(parents)):
        parent = parents[node]
        if node == largest[parent]:
            place = sizes[parent] - sizes[node]
            slots[node] = slots[parent]
        else:
            place = taken[parent]
            taken[parent] += sizes[node]
            slots[node] = slots[parent] + 1
        order[place] = node
        taken[node] = place + 1
        sizes[node] += place
