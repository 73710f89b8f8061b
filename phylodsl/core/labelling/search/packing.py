"""Characters as planes of bits, 64 to a word, for comparing trees by Fitch's rule."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Codes, Floats, Ints, Words
from phylodsl.core.kernels import kernel
from phylodsl.core.labelling.matrix import Matrix


class Packed(NamedTuple):
    """Only what tells trees apart is kept, so lengths fall short of the true ones by a constant.

    The characters of a word have one weight. It has a plane for each state: the bits of those
    that permit it.
    """

    leaves: Words
    """`leaves[taxon, plane]`."""
    seen: Words
    """The same, but empty for a missing cell, which there permits every state."""
    starts: Ints
    """Where each word's planes start, and the last one's end. Words with two planes come after."""
    weights: Floats
    masks: Words
    """The bits of each word that count."""


def pack(matrix: Matrix, ordered: Ints, weights: Floats) -> Packed:
    """An ordered character becomes a binary one for each step of its scale.

    A cell that skips a state, such as 0/2, then permits that state too.
    """
    data, (starts, items) = matrix.data, matrix.members
    codes = np.ascontiguousarray(data.codes.T)
    plain = np.delete(np.arange(data.sites), ordered)
    steps = [(c, *step) for c in ordered.tolist() for step in _steps(matrix, codes[c])]
    column, cut, length = np.array(steps, np.int64).reshape(-1, 3).T
    column, cut = np.append(plain, column), np.append(np.full(len(plain), -1), cut)
    weight = np.append(np.ones(len(plain)), length) * weights[column]
    nothing = np.zeros((0, 0), np.uint64)
    planes, scratch = np.empty_like(column), np.zeros((3, len(starts)), np.int64)
    fill = partial(_fill, codes, starts, items, scratch)
    fill(column, cut, cut, cut, nothing, nothing, planes)

    useful = np.flatnonzero((planes > 1) & (weight > 0))
    useful = useful[np.lexsort((-planes[useful], -weight[useful]))]
    _, firsts, group = np.unique(-weight[useful], return_index=True, return_inverse=True)
    bit = (np.arange(len(useful)) - firsts[group]) % 64
    word, leaders = np.cumsum(bit == 0) - 1, useful[bit == 0]
    order = np.argsort(planes[leaders] == 2, kind="stable")
    word, leaders = np.argsort(order)[word], leaders[order]
    first_planes = np.append(0, np.cumsum(planes[leaders]))
    leaves, seen = np.zeros((2, len(data.taxa), first_planes[-1]), np.uint64)
    fill(column[useful], cut[useful], first_planes[word], bit, leaves, seen, planes[useful])
    masks = np.zeros(len(leaders), np.uint64)
    np.bitwise_or.at(masks, word, np.uint64(1) << bit.astype(np.uint64))
    wide = first_planes[: np.count_nonzero(planes[leaders] > 2) + 1]
    # The search's tolerance must lie below the lightest weight, and above the noise of the sums.
    unit = max(weight[leaders].min(initial=1), 1e-6 * weight[leaders].max(initial=0))
    return Packed(leaves, seen, wide, weight[leaders] / unit, masks)


def _steps(matrix: Matrix, column: Codes) -> list[tuple[int, int]]:
    """The state below each step of an ordered character, and the step's length."""
    states = sorted({state for code in set(column.tolist()) for state in matrix.cells[code]})
    return [(low, matrix.scale[high] - matrix.scale[low]) for low, high in pairwise(states)]


@kernel
def _fill(
    codes: Codes,
    starts: Ints,
    items: Ints,
    scratch: Ints,
    columns: Ints,
    cuts: Ints,
    first_planes: Ints,
    bits: Ints,
    leaves: Words,
    seen: Words,
    planes: Ints,
) -> None:
    """Count each character's planes, and set its bits unless `leaves` is empty.

    A state that one taxon alone permits costs the same on every tree, and gets no plane.
    """
    times, plane, met = scratch[0], scratch[1], scratch[2]
    for each in range(len(columns)):
        cells, cut, count, planes[each] = codes[columns[each]], cuts[each], 0, 0
        for code in cells:
            for at in range(starts[code], starts[code + 1]):
                state = items[at] if cut < 0 else int(items[at] > cut)
                times[state] += 1
                if times[state] == 1:
                    met[count], plane[state] = state, -1
                    count += 1
                elif times[state] == 2:
                    plane[state] = planes[each]
                    planes[each] += 1
        for taxon in range(len(leaves)):
            code, first, placed = cells[taxon], first_planes[each], False
            bit = np.uint64(1) << np.uint64(bits[each])
            for at in range(starts[code], starts[code + 1]):
                state = items[at] if cut < 0 else int(items[at] > cut)
                if plane[state] >= 0:
                    leaves[taxon, first + plane[state]] |= bit
                    seen[taxon, first + plane[state]] |= bit
                    placed = True
            for at in range(0 if placed else planes[each]):
                leaves[taxon, first + at] |= bit
        for at in range(count):
            times[met[at]] = 0
