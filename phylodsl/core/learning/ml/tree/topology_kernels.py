"""A topology as a table, with a row for each node.

One more row, the last and so row NONE, stands above the root. It also takes what is written for a
missing child.
"""

from typing import Any

from phylodsl.core.kernels import inner, kernel

Array = Any
NONE = -1
ONES = 0
"""The slot whose message says nothing."""
FIRST, SECOND, PARENT, RANK, DEPTH, RISEN, FALLEN, EDGE, FIELDS = range(9)
"""Of a node: its children, parent, place in preorder and depth, its messages' slots and matrix."""


@inner
def sibling(table: Array, node: int) -> Array:
    parent = table[node, PARENT]
    return table[parent, FIRST] + table[parent, SECOND] - node


@inner
def adopt(table: Array, node: int, first: int, second: int) -> None:
    table[node, FIRST], table[node, SECOND] = first, second
    table[first, PARENT] = table[second, PARENT] = node


@inner
def list_marked(table: Array, apex: int, marks: Array, order: Array) -> int:
    """List the apex, and the marked nodes that hang together below it. The far end is the stack."""
    count, top = 0, len(order) - 1
    order[top] = apex
    while top < len(order):
        node = order[count] = order[top]
        count, top = count + 1, top + 1
        for side in range(2):
            if table[node, side] != NONE and marks[table[node, side]]:
                top -= 1
                order[top] = table[node, side]
    return count


@kernel
def survey(table: Array, everything: Array, order: Array) -> None:
    """Fill in the table from the children.

    Each node has a slot for the message that rises from its edge, and each inner node one for the
    message that falls to it. They run in the order of writing, so the processor can fetch ahead.
    """
    nodes = len(table) - 1
    for node in range(NONE, nodes):
        adopt(table, node, table[node, FIRST], table[node, SECOND])
    slot, table[NONE, DEPTH] = 1 + nodes, 0
    for rank in range(1, list_marked(table, NONE, everything, order)):
        node = order[rank]
        table[node, RANK], table[node, EDGE] = rank, node
        table[node, DEPTH] = table[table[node, PARENT], DEPTH] + 1
        table[node, RISEN], table[node, FALLEN] = 1 + nodes - rank, ONES
        if table[node, FIRST] != NONE:
            table[node, FALLEN], slot = slot, slot + 1
    table[NONE, RANK] = table[NONE, EDGE] = 0
    table[NONE, RISEN] = table[NONE, FALLEN] = ONES
