"""The rows of a MATRIX command: whole, wrapped, interleaved or several to a line."""

import re
from collections.abc import Callable
from typing import NamedTuple

from phylodsl.core.errors import PhyloError, listing, plural, suggestion
from phylodsl.core.notes import note
from phylodsl.formats.grid import SETS, Grid
from phylodsl.formats.nexus.scanner import Scanner, unquoted
from phylodsl.formats.nexus.taxa import Taxa, label_key

_PIECE = re.compile(rf"(?:{SETS.pattern}|[^\s({{]++|\S)++\s*")


class Layout(NamedTuple):
    rows: int
    width: int
    interleaved: bool
    transposed: bool
    labelled: bool
    new_taxa: bool
    """Whether rows may have names that no TAXA block gives."""
    spell: Callable[[str, int, int], str] | None
    """Turns a line of TOKENS, given its row and how many cells come before, into symbols."""


class MatrixReader:
    def __init__(self, scanner: Scanner, taxa: Taxa, layout: Layout) -> None:
        self.scanner, self.taxa, self.layout = scanner, taxa, layout
        self.grid = Grid(scanner.source, layout.rows, layout.width, sets=True)
        self.row_labels: list[str] = []
        self._by_key: dict[str, int] = {}
        self._tokens: list[str] = []
        """How each row's first line starts."""
        self._plain = layout.labelled and not layout.spell

    def read(self) -> Grid:
        grid, turn = self.grid, 0
        while (label := self._label()) is not None:
            if turn < self.layout.rows:
                row = self._new_row(label)
            elif self.layout.interleaved:
                row = self._old_row(label, turn)
            else:
                raise self._too_many(label)
            if self.layout.interleaved:
                at, text = self._line(row)
                grid.add(row, text, at)
            else:
                self._whole_row(row)
            turn += 1
            while self.layout.interleaved and turn % self.layout.rows == 0 and self._whole_page():
                pass
        for row in range(len(grid.taxa)):
            grid.check_row(row)
        if len(grid.taxa) < self.layout.rows:
            has = f"the matrix has {plural(len(grid.taxa), 'row')}"
            names = set(map(label_key, grid.taxa))
            absent = [label for label in self.taxa.labels if label_key(label) not in names]
            hint = f"there is no row for {listing(absent)}" if absent else "add rows, or fix NTAX"
            raise self.scanner.error(f"{has}, but the header promises {self.layout.rows:,}", hint)
        return grid

    def _whole_page(self) -> bool:
        """The fast way through a later part of an interleaved matrix, if it is like the first."""
        page = self.scanner.next_lines(self.layout.rows) if self._plain else ""
        lines = list(map(str.lstrip, page.splitlines(True)))
        if len(lines) != len(self._tokens) or not all(map(str.startswith, lines, self._tokens)):
            return False
        added = self.grid.add_block("".join(map(str.removeprefix, lines, self._tokens)))
        self.scanner.at += len(page) * added
        return added

    def _wrapped_lines(self, row: int, width: int) -> None:
        """The fast way through a row that is wrapped at `width` cells a line."""
        room = self.layout.width - self.grid.filled[row]
        if self._plain and width and room > 2 * width:
            text = self.scanner.next_lines(count := room // width)
            marked = any(mark in text for mark in ";['({")
            self._plain = not marked and _cells(text) == width * count
            if self._plain:
                self.grid.add(row, text, self.scanner.at)
                self.scanner.at += len(text)

    def _label(self) -> str | None:
        """The next row's label; None at the end of the matrix."""
        scanner = self.scanner
        if not self.layout.labelled and scanner.peek() not in (";", ""):
            return ""
        start, token = scanner.at, scanner.token(";")
        if token.lower() in ("end", "endblock") and scanner.peek() == ";":
            note(f"{scanner.place}: the MATRIX has no closing semicolon")
            scanner.at = start
            return None
        if len(self._tokens) < self.layout.rows:
            self._tokens.append(token + (scanner.following if scanner.following.isspace() else " "))
        return None if token == ";" else unquoted(token)

    def _new_row(self, label: str) -> int:
        row = len(self.grid.taxa)
        if self.layout.transposed:
            self.row_labels.append(label)
            return self.grid.new_row(f"character {row + 1}", self.scanner.at)
        name = self.taxa.resolve(label) if self.layout.labelled else self.taxa.labels[row]
        if self.layout.new_taxa and self.layout.labelled:
            name = label
        elif name is None:
            message = f"the TAXA block has no taxon {label[:60]}"
            raise self.scanner.error(message, suggestion(label[:60], self.taxa.labels))
        elif label_key(name) in self._by_key and name not in self.taxa.labels:
            name = self.grid.taxa[self._by_key[label_key(name)]]
        self._by_key[label_key(name)] = row
        return self.grid.new_row(name, self.scanner.at)

    def _old_row(self, label: str, turn: int) -> int:
        if self.layout.transposed or not self.layout.labelled:
            return turn % self.layout.rows
        row = self.grid.rows.get(label)
        if row is None:
            row = self._by_key.get(label_key(self.taxa.resolve(label) or label))
        if row is None:
            raise self._too_many(label)
        return row

    def _too_many(self, label: str) -> PhyloError:
        promise = f"the header promises {plural(self.layout.rows, 'row')}"
        hint = "correct the name or NTAX, and end the matrix with a semicolon"
        return self.scanner.error(f"{promise}, and {label[:60] or 'this'} is one more", hint)

    def _line(self, row: int) -> tuple[int, str]:
        """The next cells and their offset, with any set of states that runs over the line's end."""
        scanner = self.scanner
        scanner.peek()
        at, text = scanner.at, scanner.rest_of_line()
        for opening, closing in ("()", "{}"):
            if opening in text and text.rfind(opening) > text.rfind(closing) and scanner.peek():
                text = text.ljust(scanner.at - at) + scanner.rest_of_line()
        spell = self.layout.spell
        return at, spell(text, row, self.grid.filled[row]) if spell else text.rstrip()

    def _whole_row(self, row: int) -> None:
        grid, width = self.grid, self.layout.width
        while grid.filled[row] < width and self.scanner.peek() not in (";", ""):
            (at, text), room = self._line(row), width - grid.filled[row]
            if grid.filled[row] and self._starts_a_row(text, room):
                self._refuse_short(row)
            if len(text) > room and (" " in text or "\t" in text) and _cells(text) > room:
                text = self._first_row_of(text, room, at)
            grid.add(row, text, at)
            if room < width:
                self._wrapped_lines(row, grid.filled[row] + room - width)
        grid.check_row(row)

    def _starts_a_row(self, text: str, room: int) -> bool:
        """Whether a line that should go on with a row is more likely the next row."""
        first, *rest = text.split(None, 1) or [""]
        if first[:1] == "'" or first.lower() == "end":
            return True
        named = rest and (set(first.upper()) - set(self.grid.seen.upper()) or _cells(text) > room)
        return bool(named) and (_cells(text) > room or first in self.grid.rows or "_" in first)

    def _refuse_short(self, row: int) -> None:
        try:
            self.grid.check_row(row)
        except PhyloError as error:
            hint = "complete the row; if the rows come in several parts, add INTERLEAVE to FORMAT"
            raise PhyloError(error.message, hint, error.argument) from None

    def _first_row_of(self, text: str, room: int, at: int) -> str:
        """The row that a line starts with, if it holds more rows; those are left unread."""
        for piece in _PIECE.finditer(text):
            room -= _cells(piece[0])
            if room <= 0:
                rest = text[piece.end() :]
                if room == 0 and (len(rest.split(None, 1)) > 1 or not self.layout.labelled):
                    self.scanner.at = at + piece.end()
                    return text[: piece.end()]
                break
        return text


def _cells(text: str) -> int:
    text = SETS.sub("?", text) if "(" in text or "{" in text else text
    return len(text) - sum(text.count(space) for space in " \t\n" if space in text)
