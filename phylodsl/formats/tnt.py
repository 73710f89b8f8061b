"""TNT and Hennig86 matrices: `xread`, with `ccode` and `cnames`. Columns count from 0."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from phylodsl.core.characters import Characters, Columns, Kind
from phylodsl.core.errors import plural
from phylodsl.formats.alphabets import SYMBOLS, alphabet_of, declared_alphabet, widened
from phylodsl.formats.grid import Grid, check_size
from phylodsl.formats.options import Options
from phylodsl.formats.text import Source

_XREAD = re.compile(r"(?:^|;)\s*xread(?![^\s'])", re.IGNORECASE | re.MULTILINE)
_HEADER = re.compile(r"\s*(?:'[^']*'\s*)?(\d{1,30})\s+(\d{1,30})")
_COMMAND = re.compile(r";\s*(cc(?:o|od|ode)?|cn(?:a|am|ame|ames)?)\b", re.IGNORECASE)
_BLOCK = re.compile(r"\s*&\s*(?:\[([^\]]*)\])?")
_COMMENT = re.compile(r"(?<!\S)'[^']*'(?=\s*\n)")
_WORD = re.compile(r"(?:\[[^\[\]]*\]|\S)+")
_AS_SETS = str.maketrans("[]", "()")

Lines = Iterator[tuple[int, str]]
"""Each with its offset."""


class _Matrix:
    """The header and the lines of `xread`. `end` is the offset up to which they have been read."""

    def __init__(self, source: Source) -> None:
        xread = _XREAD.search(source.head)
        header = xread and _HEADER.match(source.head, xread.end())
        if not header:
            message = "xread must give the numbers of columns and of taxa"
            raise source.error_at(xread.end() if xread else 0, message)
        self.source, self.taxa, self.sites = source, int(header[2]), int(header[1])
        self.start = self.end = header.end()

    def lines(self) -> Lines:
        for at, text in self.source.lines(self.start):
            if "'" in text:
                text = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
            cells, is_last, _ = text.partition(";")
            self.end = at + len(cells)
            yield at, cells
            if is_last:
                return
        raise self.source.error_at(self.end, "the file is cut short, in its matrix")


def read_characters(source: Source, options: Options) -> Characters:
    matrix = _Matrix(source)
    taxa, sites = matrix.taxa, matrix.sites
    check_size(source, matrix.start, taxa, sites)
    grid, rows = Grid(source, taxa, sites, sets=True), matrix.lines()
    first = next((row for row in rows if row[1].strip()), (0, ""))
    types = re.findall(r"nsta\w*\s+(dna|pro|num)", source.text[: matrix.start].lower())[-1:]
    if _BLOCK.match(first[1]):
        types = _read_blocks(grid, chain([first], rows)) or types
    else:
        _read_rows(grid, chain([first], rows))
    for row in range(len(grid.taxa)):
        grid.check_row(row)
    if len(grid.taxa) != taxa:
        has = f"the matrix has {plural(len(grid.taxa), 'row')}"
        raise source.error_at(matrix.start, f"{has}, but the header promises {taxa:,}")
    data = _characters(grid, {name[:3] for name in types}, options.kind, matrix.start)
    return replace(data, columns=_columns(source, matrix.end, sites))


def _read_rows(grid: Grid, lines: Lines) -> None:
    """Rows that follow one another: their lengths end them, not the ends of lines."""
    row, sites = -1, grid.sites or 0
    for at, text in lines:
        for word in _words(text):
            if row < 0 or grid.filled[row] == sites:
                row = grid.new_row(word, at)
                continue
            if (
                grid.filled[row]
                and re.search(r"[^\W\d]{2}|_", word)
                and not set(word) <= set(grid.seen + "ACGTacgt")
            ):
                grid.check_row(row)  # This is the next name, so the row is short.
            grid.add(row, word.translate(_AS_SETS) if "[" in word else word, at)
            if grid.filled[row] > sites:
                grid.check_row(row)


def _words(text: str) -> list[str]:
    if "[" in text:
        return _WORD.findall(text)
    # Splitting a long row costs more than coding it, and most lines have only a name before it.
    words = text.rstrip().split(None, 1)
    return text.split() if words and (" " in words[-1] or "\t" in words[-1]) else words


def _read_blocks(grid: Grid, lines: Lines) -> list[str]:
    """Interleaved blocks, each after an &, with a line a taxon. Returns their declared types."""
    types: list[str] = []
    start, row = 0, -1
    for at, words in lines:
        if block := _BLOCK.match(words):
            types += (block[1] or "").lower().split()[:1]
            if types and types[-1][:3] in ("con", "lan"):
                raise grid.source.error_at(at, "continuous characters and landmarks cannot be read")
            start, row, words = _end_block(grid, start), -1, words[block.end() :]
        if not words.strip():
            continue
        if row < 0 or grid.filled[row] != start:
            name, words = [*words.split(None, 1), ""][:2]
            row = grid.rows.get(name, -1)
            if row < 0 or grid.filled[row] != start:
                row = grid.new_row(name, at)
                grid.add(row, "?" * start, at)
        grid.add(row, words.translate(_AS_SETS) if "[" in words else words, at)
    _end_block(grid, start)
    return types


def _end_block(grid: Grid, start: int) -> int:
    """Taxa that a block leaves out are missing in it. Returns the next block's first column."""
    end = next((filled for filled in grid.filled if filled != start), start)
    for row, filled in enumerate(grid.filled):
        if filled == start:
            grid.add(row, "?" * (end - start), grid.starts[row])
        elif filled != end:
            message = f"{grid.taxa[row]} has {plural(filled, 'column')} by the end of a block"
            raise grid.source.error_at(
                grid.starts[row], f"{message}, where the first row has {end:,}"
            )
    return end


def _characters(grid: Grid, types: set[str], kind: Kind | None, at: int) -> Characters:
    if {"dna", "pro"} <= types:
        raise grid.source.error_at(at, "this matrix mixes DNA and protein", "save each on its own")
    kind = kind or ("dna" if "dna" in types else "protein" if "pro" in types else None)
    if kind in ("dna", "protein"):
        numbers = SYMBOLS[:10] * ("num" in types)
        return grid.characters(widened(alphabet_of(kind, grid.seen), numbers, grid.seen))
    if not types and grid.guess().kind in ("dna", "protein"):
        return grid.characters(grid.guess())
    alphabet = declared_alphabet(grid.guess_states(), grid.seen)
    return grid.characters(alphabet._replace(kind=kind or alphabet.kind))


def _columns(source: Source, start: int, sites: int) -> Columns:
    """What the commands after the matrix say."""
    text = source.text
    ordered, active, weights = np.zeros(sites, np.bool_), np.ones(sites, np.bool_), np.ones(sites)
    names, labels = [""] * sites, dict[int, dict[str, str]]()

    def column(number: str, place: int) -> int:
        if len(number) > 12 or int(number) >= sites:
            message = f"there is no character {number[:12]}: they count from 0 to {sites - 1:,}"
            raise source.error_at(place, message)
        return int(number)

    for command in _COMMAND.finditer(text, start):
        at = command.end()
        if command[1].lower().startswith("cn"):
            while entry := re.compile(r"\s*\{\s*(\d+)([^;]*);").match(text, at):
                name, *states = entry[2].split() or [""]
                names[index := column(entry[1], at)], at = name, entry.end()
                labels[index] = dict(zip(SYMBOLS, states, strict=False))
            continue
        setting: dict[str, float] = {}
        body = text[at : text.find(";", at) % (len(text) + 1)]
        for word in re.findall(r"/\s*\d{1,9}|\d*\.\d*|\d+|[-+\[\]*]", body):
            if word == "*":
                setting = {}
            elif word[0] in "/+-[]":
                what = "weight" if word[0] == "/" else "ordered" if word in "+-" else "active"
                setting[what] = int(word[1:]) if word[0] == "/" else word in "+["
            else:
                first, dot, last = word.partition(".")
                last = last or (str(sites - 1) if dot else first)
                scope = slice(column(first or "0", at), column(last, at) + 1)
                for what, values in (("ordered", ordered), ("active", active), ("weight", weights)):
                    values[scope] = setting.get(what, values[scope])
    weights *= active
    described = any(labels.values())
    return Columns(
        tuple(names) if any(names) else None,
        weights if (weights != 1).any() else None,
        ordered if ordered.any() else None,
        state_labels=tuple(labels.get(i, {}) for i in range(sites)) if described else None,
    )
