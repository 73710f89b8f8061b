"""Tables."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from phylodsl.core.errors import PhyloError, suggestion
from phylodsl.core.notes import note
from phylodsl.functions.declare import function
from phylodsl.functions.types import Between, Column

if TYPE_CHECKING:
    from phylodsl.core.table import Table
    from phylodsl.core.tables.cells import Cells

Cell = str | float | bool
Names = Column | Sequence[Column]
Confidence = Annotated[float, Between(0, 1, open=True)]
Rows = TypeVar("Rows", "Table", Sequence[Any])


def as_list(given: Any) -> list[Any]:
    """What an option that takes one item or a list of them was given."""
    return given if isinstance(given, list) else [] if given is None else [given]


@function
def filter_(
    table: Table,
    column: Column,
    *,
    equals: Cell | Sequence[Cell] | None = None,
    excluding: Cell | Sequence[Cell] | None = None,
    above: float | None = None,
    below: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Table:
    """The rows whose cell in `column` meets every condition given.

    `filter(t, "method", equals = "ml")` keeps one method, and `filter(t, "sites", at_least = 500)`
    the larger samples. `equals` and `excluding` also take a list of values. An empty cell meets no
    condition but `excluding`. With no condition, the rows are kept whose cell is neither empty nor
    `false`: `filter(t, "error")` gives the failed rows of a sweep.
    """
    from phylodsl.core.tables.queries import among, marked, within

    limits = [
        ("above", operator.gt, above),
        ("below", operator.lt, below),
        ("at_least", operator.ge, at_least),
        ("at_most", operator.le, at_most),
    ]
    bare = all(given is None for given in (equals, excluding, above, below, at_least, at_most))
    if bare and column in ("error", "failure") and column not in table.columns:
        return table.take(slice(0))  # No cell of the sweep failed.
    cells = table.cells(column, "column")
    met = [marked(cells)] if bare else []
    if equals is not None:
        met.append(among(cells, _sought(equals, cells, column, "equals")))
    if excluding is not None:
        met.append(~among(cells, _sought(excluding, cells, column, "excluding")))
    for option, holds, limit in limits:
        if limit is not None:
            met.append(within(table.numeric(column, option), holds, limit))
    return table.take(reduce(operator.and_, met).nonzero()[0])


def _sought(given: Any, cells: Cells, column: str, option: str) -> list[Any]:
    """The values to look for. A slip that would silently match nothing is refused or noted."""
    are_texts = {issubclass(kind, str) for kind in cells.kinds}
    for value in as_list(given):
        if not isinstance(value, str):
            if are_texts == {True}:
                hint = "put the value in quotes"
                raise PhyloError(f"the column {column} holds text", hint, option)
        elif are_texts == {False}:
            raise PhyloError(f"the column {column} holds no text", "leave out the quotes", option)
        elif are_texts and value not in cells.compact.values:
            texts = list(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))
            note(f'no row has {column} = "{value}": {suggestion(value, texts[:2000])}')
    return as_list(given)


@function
def sort(items: Rows, by: Names | None = None, *, descending: bool = False) -> Rows:
    """A table's rows in the order of one or more columns, or a list in order.

    `sort(t, ["method", "sites"])` sorts by method, and within it by sites. With no `by`, all the
    columns count, from the left. Ties keep their order, and empty cells come last.
    """
    from phylodsl.core.tables.cells import Cells
    from phylodsl.core.tables.queries import order

    if isinstance(items, Sequence):
        if by is not None:
            raise PhyloError("a list has no columns to sort by", argument="by")
        cells = Cells(items)
        return cells.take(order([cells], len(items), descending, "items")).tolist()
    keys = [items.cells(name, "by") for name in as_list(by) or items.columns]
    return items.take(order(keys, len(items), descending, "items"))


@function
def head(items: Rows, count: Annotated[int, Between(0)] = 10) -> Rows:
    """The first rows of a table, or the first items of a list."""
    return items[:count] if isinstance(items, Sequence) else items.take(slice(count))


@function
def columns(table: Table, names: Names) -> Table:
    """A table with only the named columns, in that order."""
    from phylodsl.core.table import Table

    return Table({name: table.cells(name, "names") for name in as_list(names)}, table.caption)


@function
def summarise(
    table: Table,
    column: Names | None = None,
    *,
    by: Names | None = None,
    confidence: Confidence = 0.95,
    total: bool = False,
) -> Table:
    """The mean of a column, with its confidence interval, for each group of rows.

    `summarise(t, "distance", by = ["method", "sites"])` has a row for each method and number of
    sites, and after those two the columns `n`, `mean`, `sd`, `low` and `high`. The interval is
    Student's, which takes the rows of a group as independent. For `true` and `false` the mean is a
    share, and the interval is Wilson's. A group of one row has no interval. `total = true` adds
    each group's sum, as a column `total` after `n`.

    Empty cells, such as those of failed rows, are left out, and counted in a column `empty`. Given
    a list of columns, the result has rows for each, told apart by a column `measure`. Given none,
    it covers every column of numbers, from after `repeat` if there is one. A new column whose name
    is among `by` gets an underscore, as in `n_`.
    """
    from phylodsl.core.tables.summaries import summary_table

    keys = list(dict.fromkeys(as_list(by)))
    measures = list(dict.fromkeys(as_list(column))) or _measures(table, keys)
    wanted = {"measure": not isinstance(column, str), "total": total}
    return summary_table(table, measures, keys, confidence, {n for n in wanted if not wanted[n]})


def _measures(table: Table, keys: list[str]) -> list[str]:
    names = list(table.columns)
    yielded = names[names.index("repeat") + 1 :] if "repeat" in names else names
    numeric = {n: table.columns[n] for n in yielded if table.columns[n].holds_numbers}
    found = [n for n, c in numeric.items() if n not in keys and (c.numbers == c.numbers).any()]
    if not found:
        raise PhyloError("the table has no column of numbers to summarise", argument="table")
    return found
