"""What observed and exact moments have in common, and the measures of a pair's table."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.errors import PhyloError
from phylodsl.core.parallel import parallel_map

_BLOCK_CELLS, _HEIGHT = 2**20, 32
_LOWER = np.tri(_HEIGHT, dtype=np.bool_)


class Moments(ABC):
    """The joint frequencies of the states of a few taxa, observed or exact."""

    taxa: tuple[str, ...]
    states: tuple[str, ...]
    sites: float
    """How many sites a typical pair of taxa shares; infinite for exact probabilities."""

    @property
    @abstractmethod
    def frequencies(self) -> Floats:
        """`frequencies[taxon, state]`."""

    @abstractmethod
    def pairs(self, rows: slice, columns: slice) -> Floats:
        """`pairs[a, b, x, y]`: the weight of x = a and y = b, not scaled to sum to 1."""

    @abstractmethod
    def triples(self, triples: Ints) -> Floats:
        """`triples[t, a, b, c]`: the same for each row of three taxa, which may repeat a taxon."""

    def pairwise(self, measure: Callable[[slice, slice], Floats], cost: int = 1) -> Floats:
        """A symmetric matrix, from blocks of its lower half that take `cost` numbers a pair."""
        count = len(self.taxa)
        matrix = np.empty((count, count))
        height = min(_HEIGHT, max(1, _BLOCK_CELLS // (count * cost)))

        def fill(start: int) -> None:
            rows, columns = slice(start, start + height), slice(0, start + height)
            block = measure(rows, columns)
            square = block[:, start:]
            square[:] = np.where(_LOWER[: len(square), : len(square)], square, square.T)
            matrix[rows, columns], matrix[columns, rows] = block, block.T

        parallel_map(fill, range(0, count, height)[::-1])
        return matrix

    def of_tables(self, measure: Callable[[Floats], Floats]) -> Floats:
        """A symmetric measure of every pair's table."""
        return self.pairwise(lambda *block: measure(self.pairs(*block)), len(self.states) ** 2)

    def covariances(self) -> Floats:
        """det F, where F is a pair's table of frequencies: with two states, the covariance."""
        return self.of_tables(lambda tables: determinant(ratio(tables, tables.sum((0, 1)))))

    def correlations(self) -> Floats:
        """det F over the root of the product of F's margins: with two states, the correlation.

        It is 0 where either taxon lacks a state.
        """
        return self.of_tables(correlation)


def check_taxa(count: int, most: int, method: str) -> None:
    if count > most:
        raise PhyloError(
            f"{method} takes at most {most:,} taxa, and there are {count:,}",
            "keep fewer taxa with select(...)",
        )


def ratio(above: Floats, below: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """A quotient with a stated value where the divisor is 0."""
    zero = below == 0
    if not zero.any():
        return above / below
    return np.where(zero, otherwise, above / np.where(zero, 1, below))


def distribution(weights: Floats) -> Floats:
    """Rows scaled to sum to 1, after negative entries become 0. An empty row becomes uniform."""
    weights = np.maximum(weights, 0)
    return ratio(weights, weights.sum(-1, keepdims=True), 1 / weights.shape[-1])


def determinant(tables: Floats) -> Floats:
    """Of `tables[a, b, x, y]`, for each x and y."""
    if len(tables) == 2:
        return np.asarray(tables[0, 0] * tables[1, 1] - tables[0, 1] * tables[1, 0])
    return np.asarray(np.linalg.det(np.asarray(tables, np.float64).transpose(2, 3, 0, 1)))


def correlation(tables: Floats) -> Floats:
    """The determinant of tables after each row and column is divided by the root of its sum."""
    first, second = tables.sum(1), tables.sum(0)
    if len(tables) == 2:
        return ratio(determinant(tables), np.sqrt(first.prod(0) * second.prod(0)))
    return determinant(ratio(tables, np.sqrt(first[:, None] * second[None])))
