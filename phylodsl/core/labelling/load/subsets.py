"""All small sets of states, numbered so that the sets of the first k states come first."""

from functools import cache, lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Codes, Ints


class Subsets(NamedTuple):
    """Set 0 is empty. Adding a state s above all those of set i gives set `among[s] + rank[i]`.

    Indices are unsigned, which spares a kernel the test for a negative one.
    """

    among: Ints
    """How many sets there are of the first k states."""
    size: Codes
    top: Codes
    """Each set's highest state."""
    without: Codes
    """`without[i, j]`: set i without its state number j, from the lowest."""
    rank: Codes
    """The position of a set among those that have room for another state."""


@cache
def how_many(states: int, most: int, spares: bool = False) -> float:
    """The number of sets of at most `most` states; infinite if that is past all use.

    With `spares`, a set counts once for each number of other states that it has room for.
    """
    sizes = range(min(most, states, 40) + 1)
    count = sum(comb(states, size) * (1 + spares * (most - size)) for size in sizes)
    return float(count) if count < 2**40 else np.inf


@lru_cache(maxsize=16)
def subsets(states: int, most: int) -> Subsets:
    among = np.array([how_many(k, most) for k in range(states + 1)], np.int64)
    size, top, rank = (np.zeros(among[-1], np.uint32) for _ in range(3))
    without, roomy = np.zeros((among[-1], most), np.uint32), np.zeros(1, np.int64)
    for state in range(states):
        new = np.arange(among[state], among[state + 1])
        size[new], top[new] = size[roomy] + 1, state
        without[new] = among[state] + rank[without[roomy]]
        without[new, size[roomy]] = roomy
        added = new[size[new] < most]
        rank[added] = len(roomy) + np.arange(len(added))
        roomy = np.concatenate([roomy, added])
    return Subsets(among, size, top, without, rank)
