"""Tables with a row for each taxon and character. Several rows for one cell are synonyms."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from phylodsl.core.characters import Cell, Characters, Columns, Kind
from phylodsl.core.errors import PhyloError
from phylodsl.core.notes import note
from phylodsl.formats.options import Options
from phylodsl.formats.tables import headings
from phylodsl.formats.tables.cells import MISSING, characters_of, interpret
from phylodsl.formats.tables.guards import unguarded
from phylodsl.formats.tables.sheets import MOST_CELLS, Sheet


def read_long(sheet: Sheet, roles: Sequence[int], options: Options) -> Characters:
    """`roles` are the columns of the taxon, the character and the state."""
    texts = sheet.strings(sheet.cells[1:, roles[2]])
    header = [sheet.header[column] for column in roles]
    note(f"{sheet.source.name} is long: {', '.join(header)} are the taxon, character and state")
    (rows, taxa), (columns, names) = _numbered(sheet, roles[0]), _numbered(sheet, roles[1])

    def fault(text: str, message: str, hint: str) -> PhyloError:
        return sheet.source.error(sheet.lines[1 + texts.index(text)], message, hint)

    lingpy = headings.sense(header[2]) == "cogid"
    if lingpy and any(re.fullmatch(r"-\d+", text) for text in set(texts)):  # These are loans.
        options = options._replace(kind=options.kind or "classes")
    meanings = interpret(Counter(texts), options, fault)
    if lingpy and "0" in meanings and options.missing is None:
        note(f"{sheet.source.name}: {header[2]} 0 was read as not yet assigned, as in LingPy")
        meanings["0"] = MISSING
    entries = zip(rows, columns, map(meanings.__getitem__, texts), strict=True)
    return gathered(taxa, names, entries, options.kind)


def _numbered(sheet: Sheet, column: int) -> tuple[list[int], list[str]]:
    """Each row's number among the column's distinct labels, and those labels."""
    written = sheet.strings(sheet.cells[1:, column])
    counts, commonest = Counter(written), dict[str, str]()
    for label, count in counts.most_common():
        usual = commonest.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
        differs = normalize("NFC", label) != normalize("NFC", usual)
        if not label or (differs and (count == 1 or 2 * count <= counts[usual])):
            line = sheet.lines[1 + written.index(label)]
            if not label:
                raise sheet.source.error(line, f"this row has no {sheet.header[column]}")
            message = f"{label} is spelled {usual} in other rows"
            raise sheet.source.error(line, message, "spell them alike, or tell them well apart")
    first: dict[str, str] = {}
    spelling = {label: first.setdefault(normalize("NFC", label), label) for label in counts}
    place = {label: index for index, label in enumerate(first.values())}
    return [place[spelling[label]] for label in written], [*map(unguarded, place)]


def gathered(
    taxa: Sequence[str],
    names: Sequence[str],
    entries: Iterable[tuple[int, int, Cell]],
    kind: Kind | None,
) -> Characters:
    """The matrix of (row, column, cell) entries. A cell with no entry is missing."""
    if len(taxa) * len(names) > MOST_CELLS:
        size = f"{len(taxa):,} taxa by {len(names):,} characters"
        raise PhyloError(f"a table may have at most {MOST_CELLS:,} cells, not {size}", None, "path")
    cells: dict[tuple[int, int], Cell] = {}
    for row, column, cell in entries:
        before = cells.setdefault((row, column), cell)
        if cell[0] and before != cell:
            labels = tuple(sorted({*before[0], *cell[0]}))
            cells[row, column] = (labels, len(labels) > 1) if before[0] else cell
    numbers = {MISSING: 0}
    places = np.zeros((len(taxa), len(names)), np.uint32)
    for place, cell in cells.items():
        places[place] = numbers.setdefault(cell, len(numbers))
    return replace(
        characters_of(taxa, dict(enumerate(numbers)), places, kind), columns=Columns(tuple(names))
    )
