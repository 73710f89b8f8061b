"""Spelling passes over a topology, and over the regions that moves change, as `operations`."""

from typing import Any

from phylodsl.core.kernels import inner, kernel
from phylodsl.core.learning.ml.machine.operations import (
    COUNT,
    FALL,
    INVERT,
    RISE,
    SCORE,
    SHARE,
    TOTAL,
)
from phylodsl.core.learning.ml.tree.move_kernels import (
    FREED,
    STEPS,
    VARIED,
    apply_move,
    list_touched,
)
from phylodsl.core.learning.ml.tree.topology_kernels import (
    EDGE,
    FALLEN,
    FIELDS,
    FIRST,
    NONE,
    ONES,
    PARENT,
    RISEN,
    SECOND,
    adopt,
    list_marked,
    sibling,
)

Array = Any


@inner
def _emit(program: Array, at: int, kind: int, table: Array, node: int, number: int) -> int:
    """Write an operation on a node's edge, or one that closes at the node with score `number`."""
    row, first = program[at], table[node, FIRST]
    row[0], row[1] = kind, table[node, RISEN if kind in (RISE, COUNT) else FALLEN]
    row[2], row[3], row[4] = table[node, EDGE] if kind <= COUNT else number, ONES, ONES
    if kind in (FALL, COUNT):
        row[3], row[4] = table[table[node, PARENT], FALLEN], table[sibling(table, node), RISEN]
    row[5], row[6] = (
        ~node if first == NONE else table[first, RISEN],
        table[table[node, SECOND], RISEN],
    )
    return at + 1


@inner
def _upwards(program: Array, at: int, table: Array, order: Array, kind: int, number: int) -> int:
    for place in range(len(order) - 1, -1, -1):
        at = _emit(program, at, RISE if place else kind, table, order[place], number)
    return at


@inner
def _downwards(
    program: Array, at: int, table: Array, order: Array, falls: Array, counted: int
) -> int:
    """Send messages down to the nodes that `falls` marks. Count on matrices from `counted` on."""
    for place in range(1, len(order)):
        node = order[place]
        if table[node, EDGE] >= counted:
            at = _emit(program, at, COUNT, table, node, 0)
        if falls[node] and table[node, FIRST] != NONE:
            at = _emit(program, at, FALL, table, node, 0)
    return at


@kernel
def spell_tree(table: Array, order: Array, falls: Array, counts: bool, program: Array) -> int:
    """Felsenstein's pruning, which ends with score 0, and then the way back down."""
    at = _upwards(program, 0, table, order, TOTAL, 0)
    return _downwards(program, at, table, order, falls, 0 if counts else len(table))


@kernel
def spell_moves(
    table: Array, moves: Array, fitting: bool, scratch: Array, work: Array, program: Array
) -> int:
    """For each move, close the region that it changes, as it is and as it would be.

    Move i has score i + 1. Its varied edges have the matrices that follow the tree's, VARIED for
    each move, and are counted on if `fitting`. `work` is a copy of the table, and `scratch` starts
    as zeros. Its first row is left marking the nodes whose messages from above are read.
    """
    falls, marks, paths, touched, order = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    at, nodes, root = 0, len(table) - 1, table[NONE, FIRST]
    for number in range(len(moves)):
        move = moves[number]
        # A guess leaves some of the varied edges as they are, and those need no message.
        varied = VARIED if fitting else 1 if move[STEPS] == 1 else 3 + (move[FREED] == root)
        count = list_touched(table, move, varied, touched)
        apex = top = touched[count - 1]
        for place in range(count):
            node = touched[place]
            marks[node], paths[node] = 1, place >= varied
            if node == top and place < varied:
                apex = table[top, PARENT]
        for place in range(count):
            if touched[place] != apex:
                slot = 2 * (nodes + place) + 1
                work[touched[place], RISEN], work[touched[place], FALLEN] = slot, slot + 1
        region = order[: list_marked(work, apex, marks, order)]
        at = _upwards(program, at, work, region, INVERT, number + 1)
        apply_move(work, move)
        for place in range(varied):
            work[move[place], EDGE] = nodes + VARIED * number + place
        work[work[NONE, FIRST], EDGE] = root
        list_marked(work, apex, marks, order)
        at = _upwards(program, at, work, region, SHARE if fitting else SCORE, number + 1)
        if fitting:
            at = _downwards(program, at, work, region, paths, nodes)
        for node in region:
            for field in range(RISEN, FIELDS):
                work[node, field] = table[node, field]
            adopt(work, node, table[node, FIRST], table[node, SECOND])
            marks[node] = 0
        while apex != NONE and not falls[apex]:
            falls[apex], apex = 1, table[apex, PARENT]
    return at
