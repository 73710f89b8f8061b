"""Adding taxa to an unrooted binary tree and moving its subtrees, by Fitch's rule on packed bits.

Each edge has two ends. With n taxa, end t is at taxon t, and the three ends at each inner node
follow in a row from n on. `link[e]` is the other end of e's edge, and `views[e]` has the Fitch
sets of everything on e's side of it.
"""

from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints, Words
from phylodsl.core.kernels import inner, kernel, popcount
from phylodsl.core.labelling.search.packing import Packed

TOLERANCE = 1e-7


class Scratch(NamedTuple):
    """Room for listing a subtree's moves: a row for each end."""

    stack: Ints
    places: Ints
    costs: Floats


@inner
def _others(end: int, taxa: int) -> tuple[int, int]:
    """The other two ends at an inner node."""
    place = (end - taxa) % 3
    return (end + 1 if place < 2 else end - 2), (end - 1 if place else end + 2)


@inner
def _merge(starts: Ints, views: Words, left: int, right: int, into: int) -> bool:
    """Fitch's rule. Returns whether `views[into]` changed."""
    a, b, c, changed = np.uint64(left), np.uint64(right), np.uint64(into), np.uint64(0)
    for word in range(len(starts) - 1):
        low, high, agree = np.uint64(starts[word]), np.uint64(starts[word + 1]), np.uint64(0)
        for plane in range(low, high):
            agree |= views[a, plane] & views[b, plane]
        for plane in range(low, high):
            x, y = views[a, plane], views[b, plane]
            merged = (x & y) | ((x | y) & ~agree)
            changed |= merged ^ views[c, plane]
            views[c, plane] = merged
    # Binary characters are the commonest, and in a loop of their own they vectorise.
    first, second = np.uint64(starts[-1]), np.uint64(starts[-1] + 1)
    for pair in range((views.shape[1] - starts[-1]) // 2):
        p, q = first + np.uint64(2 * pair), second + np.uint64(2 * pair)
        x, y, u, v = views[a, p], views[b, p], views[a, q], views[b, q]
        apart = ~((x & y) | (u & v))
        one, other = (x & y) | ((x | y) & apart), (u & v) | ((u | v) & apart)
        changed |= (one ^ views[c, p]) | (other ^ views[c, q])
        views[c, p], views[c, q] = one, other
    return bool(changed)


@inner
def _joining(packed: Packed, views: Words, left: int, right: int, third: int, most: float) -> float:
    """What it costs to hang `third` on the edge between two views; counted only past `most`."""
    a, b, c, cost, starts = np.uint64(left), np.uint64(right), np.uint64(third), 0.0, packed.starts
    # With a `break` in these loops, numba would count references on every call.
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
def _places(
    packed: Packed,
    link: Ints,
    views: Words,
    end: int,
    radius: int,
    slack: float,
    scratch: Scratch,
) -> int:
    """List the edges to which the subtree across from `end` can move, and the change in length.

    Those more than `slack` longer are left out; with no slack, so are those that an earlier one
    beats. The rows of `views` past the ends hold the sets from behind, one for each step taken.
    """
    taxa, spare, moving = len(packed.leaves), len(link), link[end]
    (one, other), (stack, places, costs) = _others(end, taxa), scratch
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
    return count


@kernel
def relink(link: Ints, taxa: int, end: int, place: int) -> None:
    """Move the node of `end`, with the subtree across from it, onto the edge of `place`."""
    one, other = _others(end, taxa)
    link[link[one]], link[link[other]] = link[other], link[one]
    link[one], link[other] = place, link[place]
    link[link[one]], link[link[other]] = one, other


@inner
def _update(packed: Packed, link: Ints, views: Words, source: int, stack: Ints) -> None:
    """Pass the view at an end onwards, for as long as it makes a difference."""
    taxa, waiting = len(packed.leaves), 1
    stack[0, 0] = source
    while waiting:
        waiting -= 1
        seen = stack[waiting, 0]
        if link[seen] >= taxa:
            left, right = _others(link[seen], taxa)
            for onward, aside in ((left, right), (right, left)):
                if _merge(packed.starts, views, seen, link[aside], onward) or seen == source:
                    stack[waiting, 0] = onward
                    waiting += 1


@kernel
def improve(
    packed: Packed,
    link: Ints,
    views: Words,
    ends: Ints,
    draws: Ints,
    radius: int,
    adding: bool,
    scratch: Scratch,
) -> float:
    """Move each end's subtree to its best place, a random one of equals. Returns the saving.

    If `adding`, each end is a new node's first, already linked to the taxon that it brings.
    """
    taxa, saving = len(packed.leaves), 0.0
    stack, places, costs = scratch
    for turn in range(len(ends)):
        end = ends[turn]
        one, other = _others(end, taxa)
        if adding:
            for first in range(taxa, taxa + 3 if end == taxa + 3 else 0):
                _update(packed, link, views, link[first], stack)
            link[one], link[other] = taxa, link[taxa]
            link[link[one]], link[link[other]] = one, other
        count = _places(packed, link, views, end, radius, -1.0, scratch)
        pick = draws[turn] % (count + (count == 0 or costs[0] > -TOLERANCE))
        left, right = link[one], link[other]
        if pick < count:
            saving -= costs[pick]
            relink(link, taxa, end, places[pick])
        elif not adding:
            continue
        for source in (left, right, link[one], link[other], link[end]):
            _update(packed, link, views, source, stack)
    return saving


@kernel
def moves(
    packed: Packed,
    link: Ints,
    views: Words,
    ends: Ints,
    radius: int,
    slack: float,
    found: Floats,
    scratch: Scratch,
) -> int:
    """Fill `found` with the moves that add at most `slack`: the change, the end and the place."""
    places, costs, count = scratch.places, scratch.costs, 0
    for end in ends:
        listed = _places(packed, link, views, end, radius, slack, scratch)
        for at in range(min(listed, len(found) - count)):
            found[count, 0], found[count, 1], found[count, 2] = costs[at], end, places[at]
            count += 1
    return count


@kernel
def walk(link: Ints, sides: Words, order: Ints) -> np.uint64:
    """List each edge's end that is away from taxon 0, outwards, and return the tree's hash.

    `sides` has a key for each taxon, and room for one at every other end.
    """
    taxa, count, total = (len(link) + 6) // 4, 1, np.uint64(0)
    order[0] = link[0]
    for end in order:
        if end >= taxa:
            left, right = _others(end, taxa)
            order[count], order[count + 1] = link[left], link[right]
            count += 2
    for at in range(count - 1, -1, -1):
        end = order[at]
        if end >= taxa:
            left, right = _others(end, taxa)
            sides[end] = sides[link[left]] + sides[link[right]]
            total += (sides[end] ^ (sides[end] >> np.uint64(31))) * (sides[end] | np.uint64(1))
    return total


@kernel
def refresh(packed: Packed, link: Ints, views: Words, order: Ints) -> float:
    """Work out every view afresh, and return the length."""
    taxa = len(packed.leaves)
    for at in range(len(order) - 1, -1, -1):
        if order[at] >= taxa:
            left, right = _others(order[at], taxa)
            _merge(packed.starts, views, link[left], link[right], order[at])
    length = _joining(packed, views, link[0], link[0], link[link[0]], np.inf)
    for end in order:
        if end >= taxa:
            left, right = _others(end, taxa)
            length += _joining(packed, views, link[left], link[left], link[right], np.inf)
            _merge(packed.starts, views, link[end], link[right], left)
            _merge(packed.starts, views, link[end], link[left], right)
    return length
