"""Tables with a cell for each taxon and character, either way round, and collations."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast, get_args
from unicodedata import normalize

import numpy as np

from phylodsl.core.arrays import Bools, Codes, Floats, picked
from phylodsl.core.characters import Cell, Characters, Columns, Kind
from phylodsl.core.errors import PhyloError, listing, suggestion
from phylodsl.core.notes import note
from phylodsl.formats.options import Options
from phylodsl.formats.tables import headings
from phylodsl.formats.tables.cells import MISSING, are_counts, characters_of, interpret, slabs
from phylodsl.formats.tables.guards import unguarded_label, unguarded_note
from phylodsl.formats.tables.sheets import Sheet

_ORDERED = ("ordered", "ord", "additive", "true", "t", "yes", "y", "x", "+", "1")
_UNORDERED = ("unordered", "unord", "nonadditive", "false", "f", "no", "n", "", "-", "0")
_TYPES = {*_ORDERED[:3], *_UNORDERED[:3]}


def _index(places: list[int]) -> slice | list[int]:
    """A slice where one will do, which spares a copy of the table."""
    return slice(places[0], places[-1] + 1) if places[-1] - places[0] < len(places) else places


class _View:
    """The sheet turned so that taxa are rows, with the headings apart from the cells."""

    def __init__(self, sheet: Sheet, label: int, in_rows: bool) -> None:
        self.sheet, self.in_rows = sheet, in_rows
        self.cells = sheet.cells if in_rows else sheet.cells.T
        top, side = (0, label) if in_rows else (label, 0)
        self.names = sheet.strings(self.cells[top])
        self.taxa = sheet.strings(self.cells[:, side])
        self.rows = [*range(top), *range(top + 1, len(self.taxa))]
        self.columns = [*range(side), *range(side + 1, len(self.names))]

    def error(self, row: int, column: int, message: str, hint: str | None = None) -> PhyloError:
        return self.sheet.source.error(
            self.sheet.lines[row if self.in_rows else column], message, hint
        )

    def texts(self, row: int) -> list[str]:
        return self.sheet.strings(self.cells[row, self.columns])

    def data(self) -> Codes:
        if not self.rows or not self.columns:
            raise self.error(0, 0, "the table has headings and notes, but no data")
        return self.cells[_index(self.rows)][:, _index(self.columns)]

    def taxon_names(self) -> list[str]:
        rows: dict[str, int] = {}
        for row in self.rows:
            taxon = unguarded_label(self.taxa[row])
            if not taxon:
                raise self.error(row, 0, f"a {'row' if self.in_rows else 'column'} has no taxon")
            if rows.setdefault(taxon, row) != row:
                hint = 'give each taxon its own name; for a row a word, give layout = "long"'
                raise self.error(row, 0, f"repeated taxon: {taxon}", hint)
        return list(rows)


def read_wide(sheet: Sheet, label: int, in_rows: bool, options: Options) -> Characters:
    view = _View(sheet, label, in_rows)
    about_characters = _set_aside_notes(view, label, options)
    if in_rows and _lacks_header(view):
        note(f"{sheet.source.name} has no header: its first row was read as a taxon")
        view.rows.insert(0, 0)
        view.names = [""] * len(view.names)
    if (
        not in_rows
        and (nameless := [c for c in view.columns if not view.names[c]])
        and 2 * len(nameless) < len(view.columns)
    ):
        hint = "name it, or delete the row if it holds no data"
        raise view.error(0, nameless[0], "this row's character has no name", hint)
    taxa, places = view.taxon_names(), view.data()
    used = _used(sheet, places)
    declared = [row for row in about_characters if view.taxa[row] == "[kind]"]
    if declared:
        about_characters.remove(declared[0])
        if (kind := view.texts(declared[0])[0]) not in get_args(Kind):
            raise view.error(declared[0], 0, f"[kind] must be one of {listing(get_args(Kind))}")
        options = options._replace(kind=options.kind or cast(Kind, kind))
    elif options.annotations is None:
        _check_for_notes(view, places, list(used))

    def fault(text: str, message: str, hint: str) -> PhyloError:
        has = np.array([each == text for each in sheet.texts])[places]
        row, column = np.argwhere(has)[0] if in_rows else np.argwhere(has.T)[0][::-1]
        where = f"for {taxa[row]} in {view.names[view.columns[column]] or column + 1}"
        return view.error(view.rows[row], view.columns[column], f"{message} ({where})", hint)

    counts = Counter[str]()
    for index, count in used.items():
        counts[sheet.texts[index]] += count
    if len(view.columns) == 1 and not options.kind and _are_sequences(counts):
        hint = 'give each character a column, or save it as FASTA; kind = "classes" reads it as is'
        raise fault(next(iter(counts)), "a whole sequence stands in one cell", hint)
    lists_genes = not in_rows and any(headings.sense(h) in headings.GENE for h in sheet.header[:2])
    if lists_genes and not options.kind and are_counts([*filter(str.isdigit, counts)]):
        message = "these may be numbers of copies of genes, or the names of their alleles"
        hint = 'give kind = "binary" to read any count above 0 as present, or kind = "classes"'
        raise fault(max(filter(str.isdigit, counts), key=int), message, hint)
    meanings = interpret(counts, options, fault)
    data = characters_of(taxa, {i: meanings[sheet.texts[i]] for i in used}, places, options.kind)
    return replace(data, columns=_columns(view, about_characters, data.kind == "binary"))


def read_collation(sheet: Sheet, options: Options) -> Characters:
    """Every column is a witness, and every cell a reading as it stands. Empty is an omission."""
    if options.taxa == "rows" or (
        not options.taxa and headings.sense(sheet.header[0]) in headings.TAXON
    ):
        view = _View(sheet, 0, in_rows=True)
    else:
        view = _View(sheet, 0, in_rows=False)
        if headings.sense(view.taxa[0]) not in ("", *headings.ABOUT_CHARACTERS):
            view.rows.insert(0, 0)
            view.names = [""] * len(view.names)
    about_characters = _set_aside_notes(view, 0, options)
    missing = {"#LACUNA#", "?", *(options.missing or ())}
    places = view.data()
    cells: dict[int, Cell] = {
        index: MISSING
        if (text := sheet.texts[index]) in missing
        else ((text or "(omitted)",), False)
        for index in _used(sheet, places)
    }
    data = characters_of(view.taxon_names(), cells, places, options.kind or "classes")
    return replace(data, columns=_columns(view, about_characters, binary=False))


def _used(sheet: Sheet, places: Codes) -> dict[int, int]:
    """How many cells have each text, by its number."""
    counts = np.zeros(len(sheet.texts), np.int64)
    for part in slabs(places):
        counts += np.bincount(places[part].ravel("K"), minlength=len(counts))
    used = np.flatnonzero(counts)
    return dict(zip(used.tolist(), counts[used].tolist(), strict=True))


def _are_sequences(texts: Collection[str]) -> bool:
    alike = len(set(map(len, texts))) == 1 < len(texts)
    return alike and all(re.fullmatch(r"[-?\d]{6,}|[-?ACGTUN]{6,}", text, re.I) for text in texts)


def _are_types(texts: Sequence[str]) -> bool:
    return {text.lower() for text in texts} <= _TYPES


def _set_aside_notes(view: _View, label: int, options: Options) -> list[int]:
    """Take what is not data out of the view. Returns the rows that describe the characters."""
    across, down = (view.names, view.taxa) if view.in_rows else (view.taxa, view.names)
    named = {name.casefold(): name for name in options.annotations or ()}
    for folded, name in named.items():
        if folded not in map(str.casefold, (*across, *down)):
            message = f"{view.sheet.source.name} has no column {name}"
            raise PhyloError(message, suggestion(name, across), "annotations")
    known = headings.ABOUT_TAXA if view.in_rows else headings.ABOUT_CHARACTERS
    aside = _notes_by_heading(view.sheet, label, () if options.annotations is not None else known)
    about_taxa = {c for c in view.columns if view.names[c].casefold() in named} if named else set()
    about_characters = {
        row
        for row in view.rows
        if headings.bracketed(taxon := view.taxa[row])
        or taxon.casefold() in (*named, *headings.ROWS_OF_NOTES)
        or (taxon.casefold() == "type" and _are_types(view.texts(row)))
    }
    (about_taxa if view.in_rows else about_characters).update(aside)
    rows = [row for row in view.rows if row in about_characters]
    told = [view.taxa[row] for row in rows if not headings.bracketed(view.taxa[row])]
    applied = [name for name in told if headings.sense(name) in (*headings.WEIGHT, "ordered")]
    if applied and options.assumptions:
        note(f"{view.sheet.source.name}: applied to the characters: {listing(applied)}")
    told = [name for name in told if name not in applied]
    told += [view.names[column] for column in sorted(about_taxa)]
    if told:
        shown = listing(name or "(no heading)" for name in told)
        note(f"{view.sheet.source.name}: read as notes, not as data: {shown}")
    view.rows = [row for row in view.rows if row not in about_characters]
    view.columns = [column for column in view.columns if column not in about_taxa]
    return rows


def _notes_by_heading(sheet: Sheet, label: int, known: Sequence[str]) -> set[int]:
    """Notes stand at a table's edges. Elsewhere, or above repeated values, ID is Indonesian."""
    header = sheet.header

    def is_notes(place: int) -> bool:
        sense, cells = headings.sense(header[place]), sheet.cells[:, place]
        return sense in known and (
            sense not in headings.COUNTERS or len(np.unique(cells)) == len(cells)
        )

    aside = {label, *headings.gene_columns(header)}
    if all(headings.sense(heading) in headings.BEFORE_DATA for heading in header[:label]):
        aside.update(range(label))
    for run in (range(len(header)), range(len(header))[::-1]):
        for place in run:
            if place not in aside and not is_notes(place):
                break
            aside.add(place)
    return aside - {label}


def _lacks_header(view: _View) -> bool:
    """Whether the first row repeats states of the other rows, as headings would not."""
    if headings.sense(view.taxa[0]) in headings.BEFORE_DATA:
        return False
    first = view.texts(0)
    states = {view.sheet.texts[index] for index in _used(view.sheet, view.data())}
    if len(first) > 2 and first == [str(number) for number in range(1, len(first) + 1)]:
        return False
    known = sum(text in states or text == "?" for text in first)
    return known == len(first) or len(set(first)) < len(first) < 2 * known


def _check_for_notes(view: _View, places: Codes, used: list[int]) -> None:
    """A row or column of words or years, in a table of short codes, is more likely notes."""
    texts = [view.sheet.texts[index] for index in used]
    binary = {text for text in texts if len(text) == 1 and text.isdigit()} == {"0", "1"}
    word = re.compile(r"[^\W\d]{4}|\d\.\d*[1-9]|^(?:19|20)\d\d$" + r"|^-?\d+$(?<=..)" * binary)
    wordy = np.zeros(len(view.sheet.texts), np.bool_)
    wordy[used] = [bool(word.search(text)) for text in texts]
    if not wordy.any() or not any(re.fullmatch(r"\d+|\w", text) for text in texts):
        return
    for axis, kept, names in ((0, view.columns, view.names), (1, view.rows, view.taxa)):
        shares = wordy[places].mean(axis)
        suspects = np.flatnonzero(shares > 0.5).tolist()
        if 0 < len(suspects) == (shares > 0).sum() < (shares == 0).sum():
            quoted = listing(f'"{names[kept[suspect]]}"' for suspect in suspects)
            hint = f"give annotations = [{quoted}] if they are notes, or annotations = [] if data"
            message = f"{quoted} holds words or figures, where the rest of the table holds codes"
            raise view.error(0, 0, message, hint)


def _columns(view: _View, rows: Sequence[int], binary: bool) -> Columns:
    names = tuple(map(unguarded_label, picked(view.names, view.columns)))
    numbered = all(name == str(number) for number, name in enumerate(names, 1))
    columns = Columns(names if any(names) and not numbered else None)
    for row in rows:
        heading = headings.bracketed(view.taxa[row]) or view.taxa[row]
        values = tuple(map(unguarded_note, view.texts(row)))
        sense = headings.sense(heading)
        if sense in headings.WEIGHT:
            columns = replace(columns, weights=_weights(view, row, values))
        elif sense == "ordered" or (sense == "type" and _are_types(values)):
            columns = replace(columns, ordered=_ordered(view, row, values))
        elif view.taxa[row] == "[group]" or (
            binary
            and sense in headings.MEANING
            and all(values)
            and not headings.bracketed(view.taxa[row])
        ):
            columns = replace(columns, groups=values)
        else:
            columns.annotations[heading or "number"] = values
    return columns


def _ordered(view: _View, row: int, texts: Sequence[str]) -> Bools:
    for column, text in zip(view.columns, texts, strict=True):
        if text.lower() not in _ORDERED + _UNORDERED:
            message = f"{text} does not say whether a character is ordered"
            raise view.error(row, column, message, "write yes or no")
    return np.array([text.lower() in _ORDERED for text in texts])


def _weights(view: _View, row: int, texts: Sequence[str]) -> Floats:
    weights = {}
    for text in dict.fromkeys(texts):
        try:
            weights[text] = float(
                re.sub(r" (?=\d{3})", "", normalize("NFKC", text)).replace(",", ".") or 1
            )
        except ValueError:
            weights[text] = math.nan
    # 2.500 is two and a half only where every weight has three decimals.
    uniform = all(re.fullmatch(r"\d+[.,]\d{3}", text) for text in weights)
    for text, weight in weights.items():
        grouped = not uniform and re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3}|\.\d\d0)", text)
        if grouped or not 0 <= weight < math.inf:
            fault = "is ambiguous" if grouped else "is not a number from 0 up"
            hint = "write weights as plain numbers, such as 10000 or 0.5"
            place = view.columns[texts.index(text)]
            raise view.error(row, place, f"the weight {text} {fault}", hint)
    return np.array([weights[text] for text in texts])
