"""All that walks a topology: its order, its moves, and the machine's programs for both.

A topology is a table with a row for each node. One more row, the last and so row NONE, stands above
the root. It also takes what is written for a missing child, and its slots say nothing.

A move is a row too. A subtree is what lies below a node, or, with the number of nodes added, what
lies above it. It walks from the node that it hangs from to the node LAST, and goes to the edge
between that and BEYOND. After one step, the move is a nearest-neighbour interchange.
"""

from typing import Any

from phylodsl.core.kernels import inner, kernel
from phylodsl.core.learning.ml.operations import (
    COUNT,
    FALL,
    INVERT,
    ONES,
    RESERVED,
    RISE,
    SCORE,
    SHARE,
    TOTAL,
)

Array = Any
NONE = -1
FIRST, SECOND, PARENT, RANK, RISEN, FALLEN, EDGE, FIELDS = range(8)
"""Of a node: its children and parent, its place in preorder, its messages' slots and its matrix."""
FREED, TARGET, LEFT, OWN, MORE, SUBTREE, LAST, BEYOND, STEPS, MOVE_FIELDS = range(10)
"""Of a move. First come the edges that it varies: the one that the subtree frees and reuses, the
one that it goes to, the one that closes the gap, the subtree's own, and one more by the target."""
VARIED = 5


@inner
def _sibling(table: Array, node: int) -> Array:
    parent = table[node, PARENT]
    return table[parent, FIRST] + table[parent, SECOND] - node


@inner
def _adopt(table: Array, node: int, first: int, second: int) -> None:
    table[node, FIRST], table[node, SECOND] = first, second
    table[first, PARENT] = table[second, PARENT] = node


@inner
def _preorder(table: Array, apex: int, marks: Array, order: Array) -> int:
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
    """Fill in the table from the children. Slots run in the order of writing, to be prefetched."""
    nodes = len(table) - 1
    for node in range(NONE, nodes):
        _adopt(table, node, table[node, FIRST], table[node, SECOND])
    slot = RESERVED + nodes
    for rank in range(1, _preorder(table, NONE, everything, order)):
        node = order[rank]
        table[node, RANK], table[node, EDGE] = rank, node
        table[node, RISEN], table[node, FALLEN] = RESERVED + nodes - rank, ONES
        if table[node, FIRST] != NONE:
            table[node, FALLEN], slot = slot, slot + 1
    table[NONE, RANK] = table[NONE, EDGE] = 0
    table[NONE, RISEN] = table[NONE, FALLEN] = ONES


@inner
def _emit(program: Array, at: int, kind: int, table: Array, node: int, number: int) -> int:
    """Write an operation on a node's edge, or one that closes at the node with score `number`."""
    row, first = program[at], table[node, FIRST]
    row[0], row[1] = kind, table[node, RISEN if kind in (RISE, COUNT) else FALLEN]
    row[2], row[3], row[4] = table[node, EDGE] if kind <= COUNT else number, ONES, ONES
    if kind in (FALL, COUNT):
        row[3], row[4] = table[table[node, PARENT], FALLEN], table[_sibling(table, node), RISEN]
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


@inner
def _trace(table: Array, move: Array, varied: int, touched: Array) -> int:
    """List some of a move's varied edges, and then its path from the bottom up."""
    for count in range(varied):
        touched[count] = move[count]
    count, one, other = varied, move[FREED if move[SUBTREE] == move[OWN] else OWN], move[LAST]
    while one != other:
        if table[one, RANK] < table[other, RANK]:
            one, other = other, one
        touched[count], one = one, table[one, PARENT]
        count += 1
    touched[count] = one
    return count + 1


@inner
def _replace(table: Array, old: int, new: int) -> None:
    _adopt(table, table[old, PARENT], new, _sibling(table, old))


@inner
def _apply(table: Array, move: Array) -> None:
    freed, target, left, own = move[FREED], move[TARGET], move[LEFT], move[OWN]
    if move[SUBTREE] == own:
        _replace(table, freed, left)
        _replace(table, target, freed)
        _adopt(table, freed, own, target)
        return
    # The subtree holds the root, so the path turns upside down. Numbers move one place along it,
    # so that each stays with its edge.
    last, beside = move[LAST], _sibling(table, target)
    node, upper, side = last, table[last, PARENT], _sibling(table, last)
    while upper != freed:
        following = upper, table[upper, PARENT], _sibling(table, upper)
        _adopt(table, node, side, upper)
        node, upper, side = following
    _adopt(table, node, side, left)
    _adopt(table, freed, beside, last)
    _adopt(table, own, target, freed)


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
        count = _trace(table, move, varied, touched)
        apex = top = touched[count - 1]
        for place in range(count):
            node = touched[place]
            marks[node], paths[node] = 1, place >= varied
            if node == top and place < varied:
                apex = table[top, PARENT]
        for place in range(count):
            if touched[place] != apex:
                slot = RESERVED + 2 * nodes + 2 * place
                work[touched[place], RISEN], work[touched[place], FALLEN] = slot, slot + 1
        region = order[: _preorder(work, apex, marks, order)]
        at = _upwards(program, at, work, region, INVERT, number + 1)
        _apply(work, move)
        for place in range(varied):
            work[move[place], EDGE] = nodes + VARIED * number + place
        work[work[NONE, FIRST], EDGE] = root
        _preorder(work, apex, marks, order)
        at = _upwards(program, at, work, region, SHARE if fitting else SCORE, number + 1)
        if fitting:
            at = _downwards(program, at, work, region, paths, nodes)
        for node in region:
            for field in range(RISEN, FIELDS):
                work[node, field] = table[node, field]
            _adopt(work, node, table[node, FIRST], table[node, SECOND])
            marks[node] = 0
        while apex != NONE and not falls[apex]:
            falls[apex], apex = 1, table[apex, PARENT]
    return at


@kernel
def make_moves(
    table: Array, moves: Array, made: Array, taken: Array, touched: Array, work: Array
) -> None:
    """In `work`, make each move that touches no node taken by an earlier one."""
    for number in range(len(moves)):
        count, clashes = _trace(table, moves[number], VARIED, touched), 0
        for place in range(count):
            clashes += taken[touched[place]]
        made[number] = clashes == 0
        if made[number]:
            for place in range(count):
                taken[touched[place]] = True
            _apply(work, moves[number])


@kernel
def extend_moves(
    table: Array, moves: Array, merits: Array, least: float, most: int, onward: Array
) -> int:
    """Every way to go one step further, for each subtree's `most` best moves above `least`.

    A subtree's moves stand together.
    """
    count, start, nodes = 0, 0, len(table) - 1
    for number in range(len(moves)):
        move = moves[number]
        subtree, behind, last = move[SUBTREE], move[LAST], move[BEYOND]
        start, ahead = start if moves[start, SUBTREE] == subtree else number, 0
        for rival in range(start, len(moves)):
            if moves[rival, SUBTREE] != subtree:
                break
            ahead += (
                merits[rival] >= merits[number]
                if rival < number
                else merits[rival] > merits[number]
            )
        if ahead >= most or not merits[number] > least or table[last, FIRST] == NONE:
            continue
        for way in range(PARENT + 1):
            beyond, new = table[last, way], onward[count]
            if beyond in (NONE, behind):
                continue
            new[SUBTREE], new[LAST], new[BEYOND], new[STEPS] = (
                subtree,
                last,
                beyond,
                move[STEPS] + 1,
            )
            new[TARGET], new[MORE] = (last, behind) if way == PARENT else (beyond, last)
            new[OWN], new[FREED], new[LEFT] = subtree % nodes, move[FREED], move[LEFT]
            if new[STEPS] == 0:
                new[FREED] = last if subtree < nodes else beyond
                new[LEFT] = _sibling(table, subtree if subtree < nodes else beyond)
            count += 1
    return count


@kernel
def guess_edges(
    moves: Array, root: int, changes: Array, typical: Array, shortest: float, guess: Array
) -> None:
    """`guess[move, varied edge, change]`: the edges after each move, before they are fitted.

    An interchange carries its middle edge across. A longer move closes the gap that it leaves,
    and cuts the target near the end that it arrives at.
    """
    for number in range(len(moves)):
        move, new = moves[number], guess[number]
        passed, before, whole = move[LEFT if move[FREED] == root else FREED], 0.0, 0.0
        for change in range(len(typical)):
            before += changes[passed, change] + shortest * typical[change]
            whole += changes[move[TARGET], change]
        near = min(0.5, before / whole)
        upper = near if move[TARGET] == move[BEYOND] else 1 - near
        for change in range(len(typical)):
            for place in range(VARIED):
                new[place, change] = (
                    typical[change] if move[place] == root else changes[move[place], change]
                )
            if move[STEPS] == 1:
                new[FREED, change] = max(new[FREED, change], shortest * typical[change])
                continue
            if move[FREED] == root:
                new[OWN, change] += new[LEFT, change]
                new[LEFT, change] = typical[change]
            else:
                new[LEFT, change] += new[FREED, change]
            new[FREED, change] = upper * new[TARGET, change]
            new[TARGET, change] *= 1 - upper
