"""Computations on a topology, spelled as operations of the machine.

Score 0 is the whole tree's. The slots of a move's region follow those of the tree.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Ints, Nodes
from phylodsl.core.learning.ml.machine.program_kernels import spell_moves, spell_tree
from phylodsl.core.learning.ml.tree.move_kernels import STEPS, VARIED
from phylodsl.core.learning.ml.tree.topology import Topology
from phylodsl.core.learning.ml.tree.topology_kernels import DEPTH, FALLEN, FIRST, RISEN

MOST_STEPS = 30
"""Of a move."""


class Program(NamedTuple):
    operations: Nodes
    scores: int
    counts: bool

    def after(self, first: "Program") -> "Program":
        return self._replace(operations=np.concatenate([first.operations, self.operations]))


def likelihood(topology: Topology) -> Program:
    """A message is used at once, so its slot is shared by all on that side at that depth."""
    table = topology.table.copy()
    first = table[topology.parents, FIRST] == np.arange(topology.nodes)
    table[:-1, RISEN] = 2 * table[:-1, DEPTH] - first
    return _whole_tree(table, topology.order, falls=False, counts=False)


def derivatives(topology: Topology) -> Program:
    """With every edge's derivatives. Falling messages share slots by depth, to spare the cache."""
    table = topology.table.copy()
    table[:-1, FALLEN] = topology.nodes + table[:-1, DEPTH]
    return _whole_tree(table, topology.order, falls=True, counts=True)


def messages(topology: Topology, falls: Ints | bool) -> Program:
    """Leaves every rising message in its slot, and the falling ones of the nodes in `falls`."""
    return _whole_tree(topology.table, topology.order, falls, counts=False)


def _whole_tree(table: Ints, order: Ints, falls: Ints | bool, counts: bool) -> Program:
    operations, marks = (
        np.empty((3 * len(table), 7), np.int32),
        np.full(len(table), falls, np.int64),
    )
    return Program(operations[: spell_tree(table, order, marks, counts, operations)], 1, counts)


def regions(topology: Topology, moves: Ints, fitting: bool) -> tuple[Program, Ints]:
    """The moves' gains, as in `spell_moves`, and the `falls` of the tree that must come first."""
    size = int(moves[:, STEPS].max()) + 1 + VARIED
    operations = np.empty((len(moves) * (size + 1) * (4 if fitting else 2), 7), np.int32)
    scratch = np.zeros((5, topology.nodes + 1 + VARIED), np.int64)
    length = spell_moves(topology.table, moves, fitting, scratch, topology.table.copy(), operations)
    program = Program(operations[:length], len(moves) + 1, fitting)
    return program, scratch[0, : topology.nodes + 1]


def slots(nodes: int) -> int:
    """How many a program may use."""
    return 2 * (nodes + MOST_STEPS + 1 + VARIED) + 1


def tree_slots(topology: Topology) -> Ints:
    return np.arange(1, 2 * topology.nodes - topology.leaves + 1)


def inputs(topology: Topology, program: Program) -> Ints:
    """The tree's slots that a program of `regions` reads."""
    read = np.zeros(slots(topology.nodes), np.bool_)
    read[np.maximum(program.operations[:, [1, 3, 4, 5, 6]], 0)] = True
    own = tree_slots(topology)
    return own[read[own]]
