"""FASTA alignments. A taxon's name is the whole of its `>` line."""

import re

from phylodsl.core.characters import Characters
from phylodsl.core.notes import note
from phylodsl.formats.grid import Grid
from phylodsl.formats.options import Options
from phylodsl.formats.text import Source


def read_characters(source: Source, options: Options) -> Characters:
    grid, text, start = Grid(source), source.text, 0
    # A record runs to the next >, which `find` reaches far sooner than a loop over lines.
    while (mark := text.find(">", start)) >= 0:
        _add(grid, text[start:mark], start)
        before = text[text.rfind("\n", 0, mark) + 1 : mark].strip(" \t\ufeff")
        start = text.find("\n", mark) + 1 or len(text)
        if not before:
            _end_row(grid)
            grid.new_row(text[mark + 1 : start].strip(), mark)
        elif before[0] not in ";#":
            raise source.error_at(mark, "a > stands in the middle of a line", "start a new line")
    _add(grid, text[start:], start)
    if not grid.taxa:
        raise source.error(None, "no line starts with >, so there is no sequence")
    _end_row(grid)
    return grid.undeclared(options.kind)


def _add(grid: Grid, text: str, at: int) -> None:
    """Add the text to the last row."""
    if ";" in text or "#" in text:
        text = re.sub(r"(?m)^[ \t]*[;#].*", lambda comment: " " * len(comment[0]), text)
    if grid.taxa:
        grid.add(len(grid.taxa) - 1, text, at)
    elif title := text.strip():
        if re.fullmatch(r"[-?01]{8,}|[-?ACGTUN]{8,}", title.split()[0], re.IGNORECASE):
            raise grid.source.error_at(at, "a sequence has no name", "put a >name line above it")
        shown = title.splitlines()[0][:60]
        note(f"{grid.source.name}: skipped the text above the first >: {shown}")


def _end_row(grid: Grid) -> None:
    if not grid.taxa:
        return
    if not grid.filled[-1]:
        raise grid.source.error_at(grid.starts[-1], f"{grid.taxa[-1]} has no sequence")
    grid.sites = grid.filled[0]
    grid.check_row(len(grid.taxa) - 1, f"{grid.taxa[0]} has")
