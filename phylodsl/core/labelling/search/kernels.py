"""Adding taxa to an unrooted binary tree and moving its subtrees, by Fitch's rule on packed bits.

Each edge has two ends. With n taxa, end t is at taxon t, and the three ends at each inner node
follow in a row from n on. `link[e]` is the other end of e's edge, and `views[e]` has the Fitch
sets of everything on e's side of it. `unions[e]` has every state that is seen on that side.
A move only marks the sets that it spoils; they are worked out when they are next needed.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints, Words
from phylodsl.core.kernels import inner, kernel, popcount
from phylodsl.core.labelling.search.packing import Packed

TOLERANCE = 1e-7


class Work(NamedTuple):
    """A tree and its sets; and room for listing a subtree's moves, a row for each end."""

    link: Ints
    views: Words
    unions: Words
    fresh: Bools
    """The ends whose sets are up to date, as are then all those behind them."""
    stack: Ints
    places: Ints
    costs: Floats


@inner
def _others(end: int, taxa: int) -> tuple[int, int]:
    """The other two ends at an inner node."""
    place = (end - taxa) % 3
    return (end + 1 if place < 2 else end - 2), (end - 1 if place else end + 2)


@inner
def _merge(starts: Ints, views: Words, left: int, right: int, into: int) -> None:
    """Fitch's rule."""
    a, b, c = np.uint64(left), np.uint64(right), np.uint64(into)
    for word in range(len(starts) - 1):
        low, high, agree = np.uint64(starts[word]), np.uint64(starts[word + 1]), np.uint64(0)
        for plane in range(low, high):
            agree |= views[a, plane] & views[b, plane]
        for plane in range(low, high):
            x, y = views[a, plane], views[b, plane]
            views[c, plane] = (x & y) | ((x | y) & ~agree)
    # Binary characters are the commonest, and in a loop of their own they vectorise.
    first, second = np.uint64(starts[-1]), np.uint64(starts[-1] + 1)
    for pair in range((views.shape[1] - starts[-1]) // 2):
        p, q = first + np.uint64(2 * pair), second + np.uint64(2 * pair)
        x, y, u, v = views[a, p], views[b, p], views[a, q], views[b, q]
        apart = ~((x & y) | (u & v))
        views[c, p], views[c, q] = (x & y) | ((x | y) & apart), (u & v) | ((u | v) & apart)


@inner
def _freshen(packed: Packed, work: Work, end: int) -> None:
    """Bring an end's sets up to date."""
    link, views, unions, fresh, stack, _, _ = work
    stack[0, 0], waiting = end, int(not fresh[end])
    while waiting:
        at = stack[waiting - 1, 0]
        one, other = _others(at, len(packed.leaves))
        left, right = link[one], link[other]
        if fresh[left] and fresh[right]:
            _merge(packed.starts, views, left, right, at)
            first, second, both = unions[left], unions[right], unions[at]
            for plane in range(len(both)):
                both[plane] = first[plane] | second[plane]
            fresh[at], waiting = True, waiting - 1
        else:
            stack[waiting, 0], waiting = right if fresh[left] else left, waiting + 1


@inner
def _spoil(work: Work, taxa: int, source: int) -> None:
    """Mark the sets that are worked out from those of an end."""
    work.stack[0, 0], waiting = source, 1
    while waiting:
        waiting -= 1
        across = work.link[work.stack[waiting, 0]]
        if across >= taxa:
            for onward in _others(across, taxa):
                work.stack[waiting, 0] = onward
                waiting += work.fresh[onward]
                work.fresh[onward] = False


@inner
def _joining(packed: Packed, views: Words, left: int, right: int, third: int, most: float) -> float:
    """What it costs to hang `third` on the edge between two views; counted only past `most`."""
    a, b, c, cost, starts = np.uint64(left), np.uint64(right), np.uint64(third), 0.0, packed.starts
    word, p, wide, words = 0, np.uint64(0), len(starts) - 1, len(packed.masks)
    while (word < words) & (cost <= most):
        if word < wide:
            agree = within = near = np.uint64(0)
            for plane in range(p, np.uint64(starts[word + 1])):
                x, y, z = views[a, plane], views[b, plane], views[c, plane]
                agree |= x & y
                within |= x & y & z
                near |= (x | y) & z
            fits, p = within | (near & ~agree), np.uint64(starts[word + 1])
        else:
            # Of two states, the edge lacks one only where its ends share just the other.
            q = p + np.uint64(1)
            one, other = views[a, p] & views[b, p], views[a, q] & views[b, q]
            fits = (views[c, p] & (one | ~other)) | (views[c, q] & (other | ~one))
            p += np.uint64(2)
        cost += packed.weights[word] * np.int64(popcount(packed.masks[word] & ~fits))
        word += 1
    return cost


@inner
def _hopeless(packed: Packed, work: Work, behind: int, ahead: int, third: int, most: float) -> bool:
    """Whether it costs over `most` to hang `third` on any edge past the end `ahead`.

    Those edges have only states that are in the view from behind, or are seen ahead.
    """
    a, b, c, cost = np.uint64(behind), np.uint64(ahead), np.uint64(third), 0.0
    views, unions, starts, low = work.views, work.unions, packed.starts, np.uint64(0)
    for word in range(len(packed.masks)):
        fits = views[c, low] & (views[a, low] | unions[b, low])
        second = low + np.uint64(1)
        fits |= views[c, second] & (views[a, second] | unions[b, second])
        low += np.uint64(2)
        if word < len(starts) - 1:
            for plane in range(low, np.uint64(starts[word + 1])):
                fits |= views[c, plane] & (views[a, plane] | unions[b, plane])
            low = np.uint64(starts[word + 1])
        cost += packed.weights[word] * np.int64(popcount(packed.masks[word] & ~fits))
        if cost > most:
            return True
    return False


@inner
def _places(packed: Packed, work: Work, end: int, radius: int, slack: float) -> int:
    """List the edges to which the subtree across from `end` can move, and the change in length.

    Those more than `slack` longer are left out; with no slack, so are those that an earlier one
    beats. The rows of `views` past the ends hold the sets from behind, one for each step taken.
    """
    link, views, _, _, stack, places, costs = work
    taxa, spare, moving = len(packed.leaves), len(link), link[end]
    one, other = _others(end, taxa)
    for near in (link[one], link[other], moving):
        _freshen(packed, work, near)
    now = _joining(packed, views, link[one], link[other], moving, np.inf)
    most, count, waiting = now + max(slack, 0.0) + TOLERANCE, 0, 0
    for ahead, behind in ((link[one], link[other]), (link[other], link[one])):
        at, depth = ahead, 0
        while True:
            if at >= taxa and depth < radius:
                left, right = _others(at, taxa)
                for onward, aside in ((left, right), (right, left)):
                    stack[waiting, 0], stack[waiting, 1] = link[onward], link[aside]
                    stack[waiting, 2] = depth + 1
                    waiting += 1
            if not waiting:
                break
            waiting -= 1
            at, beside, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
            previous = behind if depth == 1 else spare + depth - 1
            _merge(packed.starts, views, previous, beside, spare + depth)
            cost = _joining(packed, views, spare + depth, at, moving, most)
            if cost <= most:
                if slack < 0 and cost < most - 2 * TOLERANCE:
                    most, count = cost + TOLERANCE, 0
                places[count], costs[count] = at, cost - now
                count += 1
            elif (
                at >= taxa
                and depth < radius
                and _hopeless(packed, work, spare + depth, at, moving, most)
            ):
                depth = radius
    return count


@kernel
def relink(link: Ints, taxa: int, end: int, place: int) -> None:
    """Move the node of `end`, with the subtree across from it, onto the edge of `place`."""
    one, other = _others(end, taxa)
    link[link[one]], link[link[other]] = link[other], link[one]
    link[one], link[other] = place, link[place]
    link[link[one]], link[link[other]] = one, other


@kernel
def improve(
    packed: Packed, work: Work, ends: Ints, draws: Ints, radius: int, adding: bool
) -> float:
    """Move each end's subtree to its best place, a random one of equals. Returns the saving.

    If `adding`, each end is a new node's first, already linked to the taxon that it brings.
    """
    taxa, saving = len(packed.leaves), 0.0
    link, places, costs = work.link, work.places, work.costs
    for turn in range(len(ends)):
        end = ends[turn]
        one, other = _others(end, taxa)
        if adding:
            link[one], link[other] = taxa, link[taxa]
            link[link[one]], link[link[other]] = one, other
        count = _places(packed, work, end, radius, -1.0)
        pick = draws[turn] % (count + (count == 0 or costs[0] > -TOLERANCE))
        left, right = link[one], link[other]
        if pick < count:
            saving -= costs[pick]
            relink(link, taxa, end, places[pick])
        elif not adding:
            continue
        for source in (left, right, one, other, link[one], link[other]):
            _spoil(work, taxa, source)
    return saving


@kernel
def moves(packed: Packed, work: Work, ends: Ints, radius: int, slack: float, found: Floats) -> int:
    """Fill `found` with the moves that add at most `slack`: the change, the end and the place."""
    places, costs, count = work.places, work.costs, 0
    for end in ends:
        listed = _places(packed, work, end, radius, slack)
        for at in range(min(listed, len(found) - count)):
            found[count, 0], found[count, 1], found[count, 2] = costs[at], end, places[at]
            count += 1
    return count


@kernel
def walk(link: Ints, sides: Words, order: Ints) -> np.uint64:
    """List each edge's end that is away from taxon 0, in preorder, and return the tree's hash.

    `sides` has a key for each taxon, and room for one at every other end.
    """
    taxa, waiting, total = (len(link) + 6) // 4, len(order) - 1, np.uint64(0)
    order[waiting] = link[0]  # The list grows from the front, and a stack from the back.
    for at in range(len(order)):
        order[at], waiting = order[waiting], waiting + 1
        if order[at] >= taxa:
            left, right = _others(order[at], taxa)
            order[waiting - 2], order[waiting - 1], waiting = link[left], link[right], waiting - 2
    for at in range(len(order) - 1, -1, -1):
        end = order[at]
        if end >= taxa:
            left, right = _others(end, taxa)
            sides[end] = sides[link[left]] + sides[link[right]]
            total += (sides[end] ^ (sides[end] >> np.uint64(31))) * (sides[end] | np.uint64(1))
    return total


@kernel
def measure(packed: Packed, work: Work, order: Ints) -> float:
    """The length of the tree."""
    taxa, link, views = len(packed.leaves), work.link, work.views
    _freshen(packed, work, link[0])
    length = _joining(packed, views, link[0], link[0], 0, np.inf)
    for end in order:
        if end >= taxa:
            left, right = _others(end, taxa)
            length += _joining(packed, views, link[left], link[left], link[right], np.inf)
    return length
