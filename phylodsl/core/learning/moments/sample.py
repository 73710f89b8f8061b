"""The frequencies of pairs and triples of taxa in data, counted on packed bits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np

from phylodsl.core.arrays import Floats, Ints, Words
from phylodsl.core.characters import Characters, Columns
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.moments.base import Moments, check_taxa, distribution, ratio
from phylodsl.core.notes import note
from phylodsl.core.parallel import parallel_map
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree

MOST_TAXA = 20_000
"""A matrix over all pairs of this many taxa takes 3.2 GB."""

_MOST_REPEATED = 1_000_000_000


class SampleMoments(Moments):
    """Counts by popcount, over the sites where all the taxa concerned have one known state."""

    def __init__(self, data: Characters, tree: Tree | None = None) -> None:
        """Taxa are sorted by name, so the order of rows cannot matter, and spelled as in `tree`."""
        check_taxa(len(data.taxa), MOST_TAXA, "comparing every pair")
        names = data.taxa if tree is None else tree.taxa
        row = dict(zip(names, match_taxa(names, data.taxa), strict=True))
        self.taxa, self.states = tuple(sorted(names)), data.states
        rows = [row[name] for name in self.taxa]
        self.planes = pack(data, rows)
        self.counts = np.bitwise_count(self.planes).sum(2, np.float64).T
        self.columns = data.sites
        known = self.counts.sum(1)
        self.complete = bool(known.min() == data.sites)
        self.sites = max(1, data.sites)
        if not self.complete and known.any():
            self.sites = max(1.0, median(known[known > 0].tolist()) ** 2 / data.sites)

    @cached_property
    def frequencies(self) -> Floats:
        return distribution(self.counts)

    @cached_property
    def _known(self) -> Words:
        known: Words = np.bitwise_or.reduce(self.planes)
        return known

    @cached_property
    def _side_by_side(self) -> Words:
        return np.concatenate(list(self.planes), axis=1)

    def overlaps(self, rows: slice, columns: slice) -> Floats:
        """How many sites each pair shares."""
        return _shared(self._known[rows], self._known[columns])

    def strangers(self) -> int:
        """How many pairs share no site."""
        blocks = [] if self.complete else range(0, len(self.taxa), 64)
        return sum(
            int(np.tril(self.overlaps(slice(at, at + 64), slice(at + 64)) == 0, at - 1).sum())
            for at in blocks
        )

    def matches(self, rows: slice, columns: slice) -> Floats:
        """At how many sites each pair has the same state."""
        return _shared(self._side_by_side[rows], self._side_by_side[columns])

    def pairs(self, rows: slice, columns: slice) -> Floats:
        left = self.planes[:, rows]
        stacked = left.reshape(-1, left.shape[2])
        counts = np.array([_shared(stacked, plane[columns]) for plane in self.planes])
        return counts.reshape(len(left), *left.shape[:2], -1).swapaxes(0, 1)

    def triples(self, triples: Ints) -> Floats:
        from phylodsl.core.learning.moments.count_kernels import count_triples

        triples = np.ascontiguousarray(triples, np.int64)
        counts = np.zeros((len(triples), *[len(self.states)] * 3))
        step = max(1, 2**24 // (len(self.states) ** 3 * self.planes.shape[2]))
        parallel_map(
            lambda at: count_triples(self.planes, triples[at : at + step], counts[at : at + step]),
            range(0, len(triples), step),
        )
        return counts

    def covariances(self) -> Floats:
        if len(self.states) > 2 or not self.complete:
            return super().covariances()
        return self._from_ones(np.full(len(self.taxa), 1 / self.sites))

    def correlations(self) -> Floats:
        if len(self.states) > 2 or not self.complete:
            return super().correlations()
        ones = self.counts[:, -1]
        return self._from_ones(
            ratio(np.ones(len(self.taxa)), np.sqrt(ones * (self.columns - ones)))
        )

    def _from_ones(self, scale: Floats) -> Floats:
        """Each pair's determinant, times the two scales. The margins give three of its cells."""
        ones = self.counts[:, -1]

        def measure(rows: slice, columns: slice) -> Floats:
            block = _shared(self.planes[-1, rows], self.planes[-1, columns])
            block *= self.columns
            block -= ones[rows, None] * ones[columns]
            block *= scale[rows, None] * scale[columns]
            return block

        return self.pairwise(measure)

    def agreements(self) -> Floats:
        """1 − (the share of sites that differ) / (1 − 1/states): the Jukes–Cantor weight.

        It is 0 for a pair that shares no site.
        """
        states = max(2, len(self.states))

        def measure(rows: slice, columns: slice) -> Floats:
            overlaps = self.overlaps(rows, columns)
            return ratio(states * self.matches(rows, columns) - overlaps, (states - 1) * overlaps)

        return self.pairwise(measure)


def weighted(data: Characters) -> Characters:
    """The cells with each column as often as its weight says, for counts that know no weights."""
    weights = data.columns.weights
    if weights is None or (weights == 1).all():
        return data
    if not weights.any():
        raise PhyloError("every column has weight 0", argument="data")
    if (weights % 1).any() or weights.sum() * len(data.taxa) > max(_MOST_REPEATED, data.codes.size):
        raise PhyloError(
            "pairs and triples of taxa are counted with whole column weights only, "
            f"which may add up to {_MOST_REPEATED:,} cells",
            'learn(data) with its default method "ml" takes any weights',
        )
    note("applied the column weights that the data declare")
    return replace(data, codes=data.codes.repeat(weights.astype(int), axis=1), columns=Columns())


def pack(data: Characters, rows: Sequence[int]) -> Words:
    """`planes[state, taxon]` has a bit for each site, set where the cell is just that state."""
    words = 8 * max(1, -(-data.sites // 512))  # Whole vectors, so that counting loops have no tail.
    planes = np.zeros((len(data.states), len(rows), words), np.uint64)
    as_bytes = planes.view(np.uint8)[:, :, : -(-data.sites // 8)]
    height = max(1, 2**18 // max(1, data.sites))

    def fill(start: int) -> None:
        codes = data.codes[list(rows[start : start + height])]
        for state, plane in enumerate(as_bytes):
            plane[start : start + height] = np.packbits(codes == state, axis=1, bitorder="little")

    parallel_map(fill, range(0, len(rows), height))
    return planes


def _shared(left: Words, right: Words) -> Floats:
    from phylodsl.core.learning.moments.count_kernels import count_pairs

    counts = np.zeros((len(left), len(right)))
    count_pairs(left, right, counts)
    return counts
