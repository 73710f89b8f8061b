"""Subtree moves, as walks: a subtree leaves its place and passes one inner node at each step.

Moves are rows, whose fields `move_kernels` defines.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.learning.ml.tree.move_kernels import (
    BEYOND,
    LAST,
    LEFT,
    MOVE_FIELDS,
    OWN,
    SUBTREE,
    TARGET,
    VARIED,
    extend_moves,
    make_moves,
)
from phylodsl.core.learning.ml.tree.topology import Topology
from phylodsl.core.learning.ml.tree.topology_kernels import PARENT


class Rearranged(NamedTuple):
    topology: Topology
    made: Bools
    """For each move."""
    touched: Bools
    """For each node."""


def first_steps(topology: Topology, subtrees: Ints) -> tuple[Ints, Ints]:
    """All walks of one step, and for each the subtree whose interchange gives the same tree."""
    subtrees = subtrees[subtrees % topology.nodes != topology.root]
    nodes, turning = subtrees % topology.nodes, subtrees >= topology.nodes
    parents = topology.parents[nodes]
    # The walk sets out from the subtree itself, two steps before its first.
    walks = np.full((len(subtrees), MOVE_FIELDS), -1)
    walks[:, SUBTREE] = subtrees
    walks[:, LAST] = np.where(turning, parents, nodes)
    walks[:, BEYOND] = np.where(turning, nodes, parents)
    for _ in range(2):
        walks = extended(topology, walks, np.zeros(len(walks)), -1.0, 2)
    own, left, beyond = walks[:, OWN], walks[:, LEFT], walks[:, BEYOND]
    upwards = np.where(walks[:, TARGET] == beyond, own, left)
    alike = np.where(walks[:, LAST] == left, beyond, upwards)
    return walks, np.where(walks[:, SUBTREE] == own, alike, topology.siblings(beyond))


def extended(topology: Topology, walks: Ints, merits: Floats, least: float, most: int) -> Ints:
    """Every way to go one step further, for each subtree's `most` best walks above `least`."""
    onward = np.empty((2 * len(walks) + 1, MOVE_FIELDS), np.int64)
    return onward[: extend_moves(topology.table, walks, merits, least, most, onward)]


def rearranged(topology: Topology, moves: Ints) -> Rearranged:
    """The tree after each of the moves that touches no node of an earlier one."""
    made, touched = np.empty(len(moves), np.bool_), np.zeros(topology.nodes, np.bool_)
    table, scratch = topology.table.copy(), np.empty(topology.nodes + VARIED, np.int64)
    make_moves(topology.table, moves, made, touched, scratch, table)
    return Rearranged(Topology(table[:-1, :PARENT], topology.leaves), made, touched)
