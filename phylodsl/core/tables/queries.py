"""Which rows of a table hold a value, in what order they come, and which belong together."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Ints
from phylodsl.core.errors import PhyloError
from phylodsl.core.tables.cells import Cells


def where(cells: Cells, test: Callable[[Any], bool]) -> Bools:
    """Which cells pass a test, which sees each of the column's values once."""
    cells = cells.compact
    return cells.spread(np.fromiter(map(test, cells.values), np.bool_, len(cells.values)))


def marked(cells: Cells) -> Bools:
    """Which cells are neither empty nor false."""
    if cells.kinds == {bool}:
        return np.asarray(cells.numbers == 1)
    if cells.holds_numbers and bool not in cells.kinds:
        return np.asarray(cells.numbers == cells.numbers)
    return where(cells, lambda cell: cell == cell and cell not in (None, "") and cell is not False)


def among(cells: Cells, wanted: Sequence[Any]) -> Bools:
    if cells.holds_numbers:
        return np.isin(cells.numbers, Cells(v for v in wanted if not isinstance(v, str)).numbers)
    return where(_distinct(cells), set(wanted).__contains__)


def within(cells: Cells, holds: Callable[[Any, Any], Bools], limit: float) -> Bools:
    """Which numbers stand in a relation, such as `operator.lt`, to a limit."""
    with np.errstate(invalid="ignore"):
        return holds(cells.numbers, limit if abs(limit) < 2**53 else np.array(limit, object))


def _distinct(cells: Cells, argument: str | None = None) -> Cells:
    if not all(issubclass(kind, int | float | str) for kind in cells.kinds):
        raise PhyloError("only numbers, strings and booleans can be compared", None, argument)
    return cells.distinct


def _ranks(cells: Cells, descending: bool, argument: str) -> tuple[Ints, int]:
    """A rank for each cell, and a bound on the ranks. Numbers come first, and empty cells last."""
    if cells.holds_numbers and cells.numbers.dtype != object:
        found, ranks = np.unique(-cells.numbers if descending else cells.numbers, False, True)
        return ranks, len(found)
    cells = _distinct(cells, argument)
    numbers = [cell for cell in cells.values if isinstance(cell, int | float) and cell == cell]
    texts = sorted(cell for cell in cells.values if isinstance(cell, str))
    ordered: list[Any] = sorted(numbers, reverse=descending)
    ordered += sorted(texts, key=str.casefold, reverse=descending)
    rank = {cell: place for place, cell in enumerate(ordered)}
    ranks = np.array([rank.get(cell, len(rank)) for cell in cells.values], np.int64)
    return cells.spread(ranks), len(rank) + 1


def _keys(columns: Sequence[Cells], rows: int, descending: bool, argument: str) -> tuple[Ints, int]:
    """The ranks of whole rows, by the first column and then the next, and a bound on them."""
    keys, bound = np.zeros(rows, np.int64), 1
    for cells in columns:
        ranks, count = _ranks(cells, descending, argument)
        keys, bound = keys * count + ranks, bound * count
        if bound > rows + 1:
            found, keys = np.unique(keys, return_inverse=True)
            bound = len(found)
    return keys, bound


def order(columns: Sequence[Cells], rows: int, descending: bool, argument: str) -> Ints:
    """The rows in the order of these columns. Ties keep their order."""
    # With its row in the low bits, each key is unique, and numpy's fast unstable sort will do.
    keys, bits = _keys(columns, rows, descending, argument)[0], rows.bit_length()
    return np.sort(keys << bits | np.arange(rows)) & ((1 << bits) - 1)


class Groups(NamedTuple):
    """The rows that share a combination of cells, numbered in the order of their first rows."""

    of_row: Ints
    first_rows: Ints


def groups(columns: Sequence[Cells], rows: int) -> Groups:
    keys, bound = _keys(columns, rows, False, "by")
    first = np.full(bound, rows)
    np.minimum.at(first, keys, np.arange(rows))
    first_rows = np.sort(first[first < rows])
    return Groups(first_rows.searchsorted(first).take(keys), first_rows)
