"""Each character's own reduced tree, and where in it each state can be of use.

Missing leaves are pruned, a subtree whose leaves all have the same cell becomes one leaf, and
nodes with one child are passed over. None of this changes an optimum or a relaxation.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Codes, Floats, Ints, Nodes
from phylodsl.core.errors import PhyloError
from phylodsl.core.labelling.forest_kernels import Chains, gather, keep_largest, reduce, spread
from phylodsl.core.tree import Tree

MOST_SLOTS = 5 * 10**7


class Reach(IntEnum):
    """Which nodes may hold a state."""

    SPAN = 0  # The smallest subtree that connects its leaves.
    BELOW = 1  # Those leaves and all their ancestors.
    ANYWHERE = 2


class Forest(NamedTuple):
    """Nodes, states and slots are numbered across all the characters; children come first.

    A slot is a state that a node may hold. A node's slots are in the order of their states.
    """

    nodes: Ints
    """Where each character's nodes start. Its last node is its root."""
    states: Ints
    """Where each character's states start."""
    parent: Ints
    cell: Ints
    """A leaf's code in the data, and -1 for other nodes."""
    whole: Bools
    """The leaves that hold all of their states, not just one."""
    first: Ints
    """Where each node's slots start."""
    state: Ints
    up: Ints
    """The parent's slot for the same state, else -1."""
    label: Ints
    """Each state's number in the data."""
    image: Nodes
    """`image[character, node]`: the node here whose states a node of the full tree takes."""

    @property
    def characters(self) -> int:
        return len(self.nodes) - 1

    @property
    def widths(self) -> Ints:
        """How many slots each node has."""
        return self.first[1:] - self.first[:-1]

    @property
    def owner(self) -> Ints:
        """Each slot's node."""
        return groups(self.first)

    @property
    def certain(self) -> Bools:
        """The leaves that hold every one of their slots."""
        return np.asarray(self.whole | ((self.cell >= 0) & (self.widths == 1)))

    @property
    def unsure(self) -> Bools:
        """The characters in which some leaf has a choice of states."""
        return np.logical_or.reduceat((self.cell >= 0) & ~self.certain, self.nodes[:-1])

    def slots(self, character: int) -> slice:
        return slice(self.first[self.nodes[character]], self.first[self.nodes[character + 1]])

    def blank(self, most: Ints) -> tuple[Ints, Ints]:
        """What `rounded` would return if no node held a state."""
        widest = max(1, np.minimum(most, self.states[1:] - self.states[:-1]).max())
        return np.full((len(self.parent), widest), -1), np.zeros_like(self.parent)

    def rounded(self, shares: Floats, most: Ints, literal: bool = False) -> tuple[Ints, Ints]:
        """States for every node, from a share between 0 and 1 for each slot.

        From the leaves up, a node keeps those of its children's states that have the largest
        shares, `most[character]` of them if there are so many. With one state a node, this is the
        thesis's climb and fill; with more it is its rounding for the load. A literal reading keeps
        just the slots with a share over a half.

        Returns each node's states, rising and padded with -1, and how many its parent has too.
        """
        (held, common), size, states = self.blank(most), len(self.parent), len(self.label)
        scratch = np.empty((4, max(size, states)), np.int64), np.empty(states)
        keep_largest(self, shares, most, literal, held, common, *scratch)
        return held, common

    def expanded(self, values: Ints | Codes) -> Ints | Codes:
        """A value for each node here, as `[node of the full tree, character]`."""
        return values[self.image].T


def groups(starts: Ints) -> Ints:
    """For each item, the stretch that it lies in."""
    return np.repeat(np.arange(len(starts) - 1), starts[1:] - starts[:-1])


def plant(
    tree: Tree,
    rows: Nodes,
    patterns: Codes,
    members: tuple[Ints, Ints],
    reach: Reach = Reach.SPAN,
    whole: Bools | None = None,
    shorten: bool = True,
) -> Forest:
    """The forest of `patterns[character, row]`, given the states of each code.

    `whole` marks the codes that hold all their states. Without `shorten`, only what is missing
    is pruned.
    """
    codes, starts = np.ascontiguousarray(patterns, np.int32), members[0]
    nodes, states = np.empty((2, len(codes) + 1), np.int64)
    image = np.empty((len(codes), tree.nodes), np.int32)
    room = np.empty((4, image.size), np.int64)
    parent, cell, scratch = room[0], room[1], room[2:]
    pairs = reduce(tree.parents, rows, codes, starts, shorten, nodes, parent, cell, image, scratch)
    parent, cell = parent[: nodes[-1]], cell[: nodes[-1]]

    label, chains = np.empty(pairs, np.int64), Chains(*np.empty((3, pairs), np.int64))
    gather(nodes, cell, members, states, label, chains, np.empty_like(starts))
    label = label[: states[-1]]

    first = np.zeros(len(parent) + 1, np.int64)
    common = (nodes, states, parent, cell, chains, int(reach), MOST_SLOTS, scratch)
    slots = spread(*common, first[1:], first[:0], first[:0])
    if slots > MOST_SLOTS:
        raise PhyloError(
            f"a character is too large: it has over {MOST_SLOTS:,} pairs of a node and a state",
            "prune the tree, or merge states with recode(...)",
        )
    np.cumsum(first, out=first)
    state, up = np.empty((2, slots), np.int64)
    spread(*common, first[:-1].copy(), state, up)
    all_held = np.zeros(len(cell), np.bool_) if whole is None else whole[cell] & (cell >= 0)
    return Forest(nodes, states, parent, cell, all_held, first, state, up, label, image)
