"""Computations on a topology, spelled as operations of the machine.

Score 0 is the whole tree's. The slots of a move's region follow those of the tree.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Ints, Nodes
from phylodsl.core.learning.ml.machine.program_kernels import spell_moves, spell_tree
from phylodsl.core.learning.ml.tree.move_kernels import STEPS, VARIED
from phylodsl.core.learning.ml.tree.topology import Topology

MOST_STEPS = 30
"""Of a move."""


class Program(NamedTuple):
    operations: Nodes
    scores: int
    counts: bool

    def after(self, first: "Program") -> "Program":
        return self._replace(operations=np.concatenate([first.operations, self.operations]))


def whole_tree(topology: Topology, falls: Ints | bool = False, counts: bool = False) -> Program:
    """The log-likelihood, messages down to the nodes in `falls`, and every edge's derivatives."""
    operations = np.empty((3 * topology.nodes + 1, 7), np.int32)
    marks = np.full(topology.nodes + 1, falls, np.int64)
    length = spell_tree(topology.table, topology.order, marks, counts, operations)
    return Program(operations[:length], 1, counts)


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
