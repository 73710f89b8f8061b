"""Subtree moves, each a row of numbers.

A subtree is what lies below a node, or, with the number of nodes added, what lies above it. It
walks from the node that it hangs from to the node LAST, and goes to the edge between that and
BEYOND. After one step, the move is a nearest-neighbour interchange.
"""

from typing import Any

from phylodsl.core.kernels import inner, kernel
from phylodsl.core.learning.ml.tree.topology_kernels import (
    FIRST,
    NONE,
    PARENT,
    RANK,
    adopt,
    sibling,
)

Array = Any
FREED, TARGET, LEFT, OWN, MORE, SUBTREE, LAST, BEYOND, STEPS, MOVE_FIELDS = range(10)
"""Of a move. First come the edges that it varies: the one that the subtree frees and reuses, the
one that it goes to, the one that closes the gap, the subtree's own, and one more by the target."""
VARIED = 5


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
                new[LEFT] = sibling(table, subtree if subtree < nodes else beyond)
            count += 1
    return count


@inner
def list_touched(table: Array, move: Array, varied: int, touched: Array) -> int:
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
    adopt(table, table[old, PARENT], new, sibling(table, old))


@inner
def apply_move(table: Array, move: Array) -> None:
    freed, target, left, own = move[FREED], move[TARGET], move[LEFT], move[OWN]
    if move[SUBTREE] == own:
        _replace(table, freed, left)
        _replace(table, target, freed)
        adopt(table, freed, own, target)
        return
    # The subtree holds the root, so the path turns upside down. Numbers move one place along it,
    # so that each stays with its edge.
    last, beside = move[LAST], sibling(table, target)
    node, upper, side = last, table[last, PARENT], sibling(table, last)
    while upper != freed:
        following = upper, table[upper, PARENT], sibling(table, upper)
        adopt(table, node, side, upper)
        node, upper, side = following
    adopt(table, node, side, left)
    adopt(table, freed, beside, last)
    adopt(table, own, target, freed)


@kernel
def make_moves(
    table: Array, moves: Array, made: Array, taken: Array, touched: Array, work: Array
) -> None:
    """In `work`, make each move that touches no node taken by an earlier one."""
    for number in range(len(moves)):
        count, clashes = list_touched(table, moves[number], VARIED, touched), 0
        for place in range(count):
            clashes += taken[touched[place]]
        made[number] = clashes == 0
        if made[number]:
            for place in range(count):
                taken[touched[place]] = True
            apply_move(work, moves[number])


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
