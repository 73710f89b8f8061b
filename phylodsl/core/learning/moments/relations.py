"""How strongly taxa are related, and the strongest links between them (Section 2.2)."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.learning.moments.base import Moments
from phylodsl.core.learning.moments.sample import SampleMoments

_WEAKEST = 1e-30  # Strengths are kept at or above this, so that every ratio of two is defined.
_FEW_SITES = 10.0  # A pair that shares only this many has its strength halved.


class Links(NamedTuple):
    """A maximum spanning tree: leaf `order[i]` is linked to the earlier leaf `partners[i]`."""

    order: Ints
    partners: Ints
    strengths: Floats
    """The first leaf has no link, and a strength of minus infinity."""

    def related_sets(self, c: float) -> list[slice]:
        """The runs that links of at least `c` hold together: Prim finishes each set in turn."""
        starts = [*np.flatnonzero(self.strengths < c).tolist(), len(self.order)]
        return [slice(start, stop) for start, stop in pairwise(starts)]


class Relations(NamedTuple):
    """How strongly each pair of taxa is related, by a measure that multiplies along paths."""

    moments: Moments
    strengths: Floats
    links: Links


def relate(moments: Moments, signed: Floats) -> Relations:
    """Link the taxa by the size of a measure, which is overwritten, from the most central one."""
    strengths = np.maximum(np.abs(signed, out=signed), _WEAKEST, out=signed)
    return Relations(moments, strengths, link(strengths, int(strengths.sum(1).argmax())))


def link(strengths: Floats, first: int) -> Links:
    """Prim's algorithm."""
    from phylodsl.core.learning.pac.insertion_kernels import link_leaves

    count = len(strengths)
    order = np.arange(count)
    order[0], order[first] = first, 0
    links = Links(order, np.full(count, first), np.full(count, -np.inf))
    link_leaves(strengths, *links)
    return links


def paralinear_relations(moments: SampleMoments) -> Relations:
    """Correlations, or with more states the root of their analogue that has the same scale."""
    strengths = moments.correlations()
    if len(moments.states) > 2:
        np.abs(strengths, out=strengths)
        strengths **= 1 / (len(moments.states) - 1)
    return relate(moments, discounted(strengths, moments))


def discounted(strengths: Floats, moments: SampleMoments) -> Floats:
    """Weaken, in place, the pairs that share so few sites that they may agree by chance."""
    if not moments.complete:
        for start in range(0, len(strengths), 64):
            rows = slice(start, start + 64)
            overlaps = moments.overlaps(rows, slice(None))
            strengths[rows] *= overlaps / (overlaps + _FEW_SITES)
    return strengths
