"""A table: named columns of equal length."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from phylodsl.core.errors import PhyloError, suggestion
from phylodsl.core.tables.cells import Cells
from phylodsl.core.value import Value

if TYPE_CHECKING:
    from phylodsl.core.arrays import Ints

_MOST_PLAIN = 100_000
"""So many cells are read from the cache as text in less time than it takes to import numpy."""


@dataclass(frozen=True, init=False, repr=False)
class Table(Value):
    """Give each column as a sequence, an array or `Cells`; `table[name]` gives it as a list."""

    columns: dict[str, Cells]
    caption: str | None

    def __init__(self, columns: Mapping[str, Iterable[Any]], caption: str | None = None) -> None:
        held = {
            name: each if type(each) is Cells else Cells(each) for name, each in columns.items()
        }
        if len(set(map(len, held.values()))) > 1:
            raise PhyloError("the table has columns of unequal length")
        vars(self).update(columns=held, caption=caption)

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]], caption: str | None = None) -> Table:
        rows = list(rows)
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names}, caption)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> list[Any]:
        return self.cells(name).tolist()

    __iter__ = None
    """It could mean the rows or the names, so say `rows` or `columns`."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        cells = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]

    def cells(self, name: str, argument: str | None = None) -> Cells:
        """The column that the option `argument` names."""
        if name not in self.columns:
            hint = suggestion(name, self.columns)
            raise PhyloError(f"the table has no column {name}", hint, argument)
        return self.columns[name]

    def numeric(self, name: str, argument: str) -> Cells:
        """A column that must hold only numbers, booleans and empty cells."""
        cells = self.cells(name, argument)
        if not cells.holds_numbers:
            raise PhyloError(f"the column {name} does not hold numbers", None, argument)
        return cells

    def take(self, rows: Ints | slice) -> Table:
        """The rows at these positions."""
        taken = {
            name: cells[rows] if isinstance(rows, slice) else cells.take(rows)
            for name, cells in self.columns.items()
        }
        return Table(taken, self.caption)

    def parts(self) -> tuple[Any, ...]:
        small = len(self) * len(self.columns) <= _MOST_PLAIN
        stored = {
            name: cells.tolist() if small else cells if cells.places is None else cells.compact
            for name, cells in self.columns.items()
        }
        return stored, self.caption
