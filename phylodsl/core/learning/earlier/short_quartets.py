"""The witness–antiwitness method of Erdős, Steel, Székely and Warnow.

Subtrees grow from the leaves, each known by its leaf nearest to the rest. For two of them, i and
j, a quartet with two leaves outside both is a witness if the four-point method splits it ij|kl,
and otherwise an antiwitness. Its width is its largest distance. At a given width, two subtrees are
siblings if they have a witness and no antiwitness.
"""

import math

import numpy as np

from phylodsl.core.arrays import Floats, Ints, Nodes
from phylodsl.core.kernels import inner, kernel

MOST_TAXA = 5_000

_STEPS = 16  # Between two chances for Ctrl-C.
_DECAY = 4.0  # How fast an antiwitness loses weight with its width.
_NOISE = 0.1  # Enough to hold back far pairs that only look close.
_HOPELESS, _ENOUGH = 0.1, 32  # An antiwitness this strong, or this many, end a pair's hearing.


def short_quartets(distances: Floats, sites: float = 1e18) -> tuple[Ints, float | None]:
    """Each node's parent, with the leaves first; and one width that allows every join, if any does.

    The published method tries widths in turn and fails if none works. This one always joins the
    pair with the least against it: its strongest antiwitness, if it has any, and a share of
    the standard error of its narrowest quartet. That share grows with the pair's distance, so
    pairs get a hearing only within a reach, which widens whenever one beyond it could be best.
    """
    count = len(distances)
    np.fill_diagonal(distances, 0)
    parents, found = np.full(2 * count - 2, 2 * count - 3), np.array([0, 0, 0, 0, np.inf])
    subtrees, scores = np.arange(count)[None].repeat(4, 0), np.full((count + 1, count), -np.inf)
    state = distances, _nearest_first(distances), subtrees, scores, found, _NOISE / sites**0.5
    node, reach, farthest = count, -1.0, distances.max()
    while node < len(parents) - 1:
        made = _join(*state, reach, parents, node, min(node + _STEPS, len(parents) - 1))
        if made == node:
            near, reach = reach, 1.2 * max(reach, 0) + 0.3 if reach < farthest else math.inf
            for leaf in range(0, count, _STEPS):
                _widen(*state, near, reach, leaf, min(leaf + _STEPS, count))
        node = made
    parents[-1] = -1
    return parents, float(found[3]) if found[3] < found[4] else None


def _nearest_first(distances: Floats) -> Nodes:
    """A faster stable argsort of each row: leaves' numbers replace the distances' last bits."""
    last_bits = (1 << len(distances).bit_length()) - 1
    keys = np.abs(distances).view(np.int64)
    keys &= ~last_bits
    keys |= np.arange(len(distances))
    keys.sort()
    return keys.astype(np.int32) & last_bits


@inner
def _examine(d: Floats, outside: Ints, owners: Ints, i: int, j: int, found: Floats) -> float:
    """The strongest antiwitness: by how much it breaks the four-point condition, less if wide.

    `outside` lists the leaves outside i, nearest first. `found` gets the narrowest widths of a
    witness and an antiwitness, and how much nearer j is than i to that witness.
    """
    witness, antiwitness, lean, against, heard = math.inf, math.inf, 0.0, 0.0, 0
    most = 2 * d[i, j]  # By the triangle inequality, a larger breach is noise.
    for first in range(len(outside)):
        k = outside[first]
        if d[i, k] >= antiwitness and against >= most * math.exp(_DECAY * (d[i, j] - d[i, k])):
            break
        if owners[k] == j:
            continue
        for second in range(first):
            m = outside[second]
            width = max(d[i, j], d[i, k], d[j, k], d[j, m], d[k, m])
            breach = d[i, j] + d[k, m] - min(d[i, k] + d[j, m], d[i, m] + d[j, k])
            if breach >= 0 and owners[m] != j:
                antiwitness, heard = min(antiwitness, width), heard + 1
                against = max(against, min(breach, most) * math.exp(_DECAY * (d[i, j] - width)))
            elif width < witness and owners[m] != j:
                witness, lean = width, d[i, k] + d[i, m] - d[j, k] - d[j, m]
        if against > _HOPELESS or heard >= _ENOUGH:
            antiwitness = min(antiwitness, d[i, k])
            break
    found[0], found[1], found[2] = witness, antiwitness, lean
    return against


@inner
def _outside(nearest: Nodes, owners: Ints, i: int, room: Ints) -> int:
    """List in `room` the leaves outside i, nearest first, and count them."""
    count = 0
    for leaf in nearest[i]:
        room[count] = leaf
        count += owners[leaf] != i
    return count


@inner
def _rescan(scores: Floats, partners: Ints, i: int) -> None:
    best = scores[-1]
    best[i] = -math.inf
    for j in range(len(best)):
        if scores[i, j] > best[i]:
            best[i], partners[i] = scores[i, j], j


@inner
def _score(
    d: Floats, nearest: Nodes, subtrees: Ints, scores: Floats, found: Floats, noise: float,
    near: float, reach: float, i: int, gone: int,
) -> None:  # fmt: skip
    """Score subtree i against the older ones that are beyond `near`; as hopeless, beyond `reach`.

    The last row of `scores` has each subtree's best, which is with its partner.
    """
    owners, tops, partners, room = subtrees[0], subtrees[1], subtrees[2], subtrees[3]
    best = scores[-1]
    outside = room[: _outside(nearest, owners, i, room)]
    for j in range(len(d)):
        if owners[j] == j and tops[j] < tops[i] and d[i, j] > near:
            score = -math.inf
            if d[i, j] <= reach:
                against = _examine(d, outside, owners, i, j, found)
                score = -against - noise * math.exp(max(d[i, j], min(found[0], found[1])))
            if score != scores[i, j]:  # Most stay hopeless, and a column is slow to write.
                scores[i, j] = scores[j, i] = score
            lost = partners[j] == i or partners[j] == gone
            if score > best[j] or (lost and score == best[j]):
                best[j], partners[j] = score, i
            elif lost:
                _rescan(scores, partners, j)
    _rescan(scores, partners, i)


@kernel
def _widen(
    d: Floats, nearest: Nodes, subtrees: Ints, scores: Floats, found: Floats, noise: float,
    near: float, reach: float, start: int, stop: int,
) -> None:  # fmt: skip
    for i in range(start, stop):
        if subtrees[0, i] == i:
            _score(d, nearest, subtrees, scores, found, noise, near, reach, i, i)


@kernel
def _join(
    d: Floats, nearest: Nodes, subtrees: Ints, scores: Floats, found: Floats, noise: float,
    reach: float, parents: Ints, start: int, stop: int,
) -> int:  # fmt: skip
    """Make the nodes from `start` to `stop`, or until the reach is too short. Returns the next.

    `found[3]` and `found[4]` keep the limits of the widths that allow every join.
    """
    owners, tops, partners, room = subtrees[0], subtrees[1], subtrees[2], subtrees[3]
    best = scores[-1]
    for node in range(start, stop):
        i = 0
        for k in range(len(d)):
            i = k if best[k] > best[i] else i
        if best[i] < -noise * math.exp(reach):
            return node
        gone = partners[i]
        _examine(d, room[: _outside(nearest, owners, i, room)], owners, i, gone, found)
        found[3], found[4] = max(found[3], found[0]), min(found[4], found[1])
        if found[2] > 0:
            i, gone = gone, i
        parents[tops[i]] = parents[tops[gone]] = node
        tops[i] = node
        for k in range(len(d) + 1):
            scores[k, gone] = -math.inf
        for k in range(len(d)):
            owners[k] = i if owners[k] == gone else owners[k]
        _score(d, nearest, subtrees, scores, found, noise, -1.0, reach, i, gone)
    return stop
