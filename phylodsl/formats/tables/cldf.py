"""CLDF word lists and structure data sets. pycldf reads the metadata, which name the tables."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.notes import note
from phylodsl.formats import documents
from phylodsl.formats.options import Options
from phylodsl.formats.sources import cldf_metadata
from phylodsl.formats.tables.delimited import Row, delimited_rows, one_by_one
from phylodsl.formats.tables.headings import plain
from phylodsl.formats.tables.long import gathered
from phylodsl.formats.text import Source

Entry = tuple[str, str, str]
"""The IDs of a language, of a parameter, and of a cognate set or a value."""


class _DataSet:
    def __init__(self, source: Source) -> None:
        import pycldf

        self.source = Source(cldf_metadata(source.path) or source.path)
        metadata = documents.load(self.source)
        for part in (metadata, *metadata["tables"]):
            # pycldf would fetch these, and reading a file must not reach the network.
            if any(isinstance(part.get(key), str) for key in ("tableSchema", "dialect")):
                raise self.source.error(
                    None, "a table's schema or dialect is a link", "write it out"
                )
        try:
            with warnings.catch_warnings(action="ignore"):
                self.schema: Any = pycldf.Dataset.from_metadata(self.source.path.resolve())
        except Exception as error:  # pycldf has no error class of its own for unsound metadata.
            raise self.source.error(None, f"this is not sound CLDF metadata: {error}") from None

    def has(self, table: str, *terms: str) -> bool:
        return all(self.schema.get((table, term)) is not None for term in terms)

    def rows(self, component: str, *terms: str) -> Iterator[list[str]]:
        """The cells under these terms of the CLDF ontology, as the texts that they are."""
        table = self.schema[component]
        path = self.source.path.parent / table.url.string
        zipped = path.with_name(path.name + ".zip")
        source = Source(zipped if zipped.is_file() and not path.is_file() else path)
        rows = one_by_one(delimited_rows(source))
        wanted = [self.schema[component, term].header for term in terms]
        header = _header(source, rows, wanted)
        places = [header.index(plain(heading)) for heading in wanted]
        for line, cells in rows:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                has = f"this row has {plural(len(cells), 'cell')}"
                raise source.error(line, f"{has}, but the header has {len(header)}")
            yield [cells[place].strip() for place in places]

    def splitter(self, component: str, term: str) -> Callable[[str], list[str]]:
        """Turns a cell of that column into the values that it lists."""
        separator = self.schema[component, term].separator
        return lambda text: text.split(separator) if separator else [text]

    def names(self, component: str, used: list[str]) -> dict[str, str]:
        """The name of each ID. Names that are absent or shared give way to the ID."""
        rows = self.rows(component, "id", "name") if self.has(component, "id", "name") else ()
        names = {row[0]: row[1] for row in rows}
        names |= {each: each for each in used if each not in names}
        taken = Counter([*names.values(), *names, ""])
        return {each: name if name and taken[name] == 1 else each for each, name in names.items()}


def _header(source: Source, rows: Iterator[Row], wanted: list[str]) -> list[str]:
    """The first row that has the wanted headings, as they are compared."""
    for line, cells in islice(rows, 20):
        if {*map(plain, wanted)} <= {*map(plain, cells)}:
            return [*map(plain, cells)]
        if any(map(str.strip, cells)):
            note(f"{source.name}:{line}: skipped a row that is not the header")
    raise source.error(
        1, f"the metadata name the columns {listing(wanted)}, but no header has them"
    )


def read_characters(source: Source, options: Options) -> Characters:
    for option in ("matrix", "taxa", "layout", "slash", "columns", "annotations"):
        if getattr(options, option) is not None:
            raise PhyloError(f"{option} does not apply to CLDF", "leave the option out", option)
    data = _DataSet(source)
    entries = _entries(data)
    if not any(state for _, _, state in entries):
        raise data.source.error(None, "the data set has no cognate judgement and no value")
    taxa = data.names("LanguageTable", [*dict.fromkeys(entry[0] for entry in entries)])
    meanings = data.names("ParameterTable", [*dict.fromkeys(entry[1] for entry in entries)])
    row, column = ({each: place for place, each in enumerate(ids)} for ids in (taxa, meanings))
    missing = {"", "?", *(options.missing or ())}
    cells = (
        (row[a], column[b], ((state,), False)) for a, b, state in entries if state not in missing
    )
    return gathered([*taxa.values()], [*meanings.values()], cells, options.kind)


def _entries(data: _DataSet) -> list[Entry]:
    cell = ("languageReference", "parameterReference")
    if data.has("FormTable", "id", *cell) and data.has(
        "CognateTable", "formReference", "cognatesetReference"
    ):
        return _cognates(data)
    for component, term in (("FormTable", "cognatesetReference"), ("ValueTable", "value")):
        if data.has(component, *cell, term):
            split = data.splitter(component, term)
            return [
                (language, parameter, state)
                for language, parameter, states in data.rows(component, *cell, term)
                for state in split(states)
            ]
    message = "the data set has neither cognate judgements nor a table of values"
    raise data.source.error(None, message, "forms must be coded into cognate sets first")


def _cognates(data: _DataSet) -> list[Entry]:
    sets: dict[str, list[str]] = {}
    for form, cognate_set in data.rows("CognateTable", "formReference", "cognatesetReference"):
        sets.setdefault(form, []).append(cognate_set)
    forms = list(data.rows("FormTable", "id", "languageReference", "parameterReference"))
    if unknown := sets.keys() - {form for form, _, _ in forms}:
        raise data.source.error(
            None, f"a cognate judgement names the form {min(unknown)}, which is absent"
        )
    if unjudged := sum(form not in sets for form, _, _ in forms):
        note(f"{data.source.name}: left out {plural(unjudged, 'form')} with no cognate judgement")
    split = data.splitter("FormTable", "parameterReference")
    return [
        (language, meaning, cognate_set)
        for form, language, meanings in forms
        for meaning in split(meanings)
        for cognate_set in sets.get(form, [""])
    ]
