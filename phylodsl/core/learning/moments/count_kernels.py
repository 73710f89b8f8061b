"""Counting the sites that rows of bits share."""

import numpy as np

from phylodsl.core.arrays import Floats, Ints, Words
from phylodsl.core.kernels import kernel, popcount

_STRETCH = 512  # Words at a time, so that long rows are read from the cache.


@kernel
def count_pairs(left: Words, right: Words, counts: Floats) -> None:
    """Add to `counts[i, j]` the bits set in both `left[i]` and `right[j]`."""
    last, words = left.shape[0] - 1, left.shape[1]
    for start in range(0, words, _STRETCH):
        stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH, words)))
        for j in range(right.shape[0]):
            for i in range(0, last + 1, 4):
                i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                c0 = c1 = c2 = c3 = np.uint64(0)
                for w in stretch:
                    word = right[j, w]
                    c0 += popcount(left[i, w] & word)
                    c1 += popcount(left[i1, w] & word)
                    c2 += popcount(left[i2, w] & word)
                    c3 += popcount(left[i3, w] & word)
                counts[i, j] += c0
                counts[i1, j] += c1 * (i + 1 <= last)
                counts[i2, j] += c2 * (i + 2 <= last)
                counts[i3, j] += c3 * (i + 3 <= last)


@kernel
def count_triples(planes: Words, triples: Ints, counts: Floats) -> None:
    """Add to `counts[t, a, b, c]` the sites where the taxa of triple t show a, b and c."""
    states, words = planes.shape[0], planes.shape[2]
    for start in range(0, words, _STRETCH):
        stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH, words)))
        for t in range(triples.shape[0]):
            x, y, z = triples[t, 0], triples[t, 1], triples[t, 2]
            for a in range(states):
                for b in range(states):
                    for c in range(states):
                        total = np.uint64(0)
                        for w in stretch:
                            total += popcount(planes[a, x, w] & planes[b, y, w] & planes[c, z, w])
                        counts[t, a, b, c] += total
