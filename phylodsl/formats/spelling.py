"""Codes back into one-letter symbols, for the formats that have a letter a cell."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, listing
from phylodsl.core.notes import note
from phylodsl.formats.alphabets import Alphabet, alphabet_of, guess_alphabet

_KEEPS_ALL = "export to .nex, which keeps it"


def write_fasta(data: Characters) -> bytes:
    _check_names(data.taxa, "FASTA")
    rows = zip(data.taxa, _spelled_rows(data, "FASTA"), strict=True)
    return b"".join(part for taxon, row in rows for part in (f">{taxon}\n".encode(), row, b"\n"))


def write_phylip(data: Characters) -> bytes:
    """Relaxed, and also strict where no name is longer than ten letters."""
    _check_names(data.taxa, "PHYLIP")
    names = [taxon.replace(" ", "_") for taxon in data.taxa]
    if len(set(names)) < len(names) or any(len(name.split()) > 1 for name in names):
        raise PhyloError("PHYLIP cannot hold these names, which have spaces", "export to .nex")
    if names != list(data.taxa):
        note("PHYLIP names have no spaces: they were written as underscores, which match them")
    width = max(10, min(max(map(len, names)), 40))
    rows = zip(names, _spelled_rows(data, "PHYLIP"), strict=True)
    parts = (part for name, row in rows for part in (f"{name:{width}} ".encode(), row, b"\n"))
    return b"".join([f"{len(names)} {data.sites}\n".encode(), *parts])


def used_codes(data: Characters) -> list[int]:
    """The codes that some cell holds."""
    if data.codes.itemsize > 1:
        return list(np.unique(data.codes).tolist())
    used = b""
    for row in data.codes:
        used += bytes(set(row.tobytes().translate(None, used)))
    return sorted(used)


def symbol_of(data: Characters, code: int, alphabet: Alphabet) -> str | None:
    """The one symbol that means in this alphabet what the code means, if there is one."""
    if code in (data.missing, data.gap):
        return "?" if code == data.missing else "-"
    if code < data.missing:
        return data.states[code] if data.states[code] in tuple(alphabet.states) else None
    cell = data.sets[code - data.gap - 1]
    held = {data.states[state] for state in cell.states}
    symbols = (symbol for symbol, states in alphabet.equates.items() if set(states) == held)
    return None if cell.polymorphic else next(symbols, None)


def spell(data: Characters, symbols: dict[int, str]) -> Iterator[bytes]:
    """Each row, with each code replaced by its text."""
    if data.codes.itemsize == 1 and all(len(text) == 1 for text in symbols.values()):
        table = bytes.maketrans(bytes(symbols), "".join(symbols.values()).encode())
        return (row.tobytes().translate(table) for row in data.codes)
    texts = np.array([symbols.get(code, "").encode() for code in range(max(symbols) + 1)])
    return (texts[row].tobytes().replace(b"\0", b"") for row in data.codes)


def _spelled_rows(data: Characters, form: str) -> list[bytes]:
    """The rows for a format that declares nothing, provided that they will read back the same."""
    _check_columns(data, form)
    used = used_codes(data)
    written = "".join(state for state in data.states if len(state) == 1 and state.isascii())
    symbols = _symbols(data, used, alphabet_of(data.kind, written), form)
    rows = list(spell(data, symbols))
    seen = "".join(sorted(symbols.values()))
    sample = b"".join(row[:: data.codes.size // 2**13 | 1] for row in rows)
    guessed = guess_alphabet(seen, sample)
    if any(symbol_of(data, code, guessed) != symbol for code, symbol in symbols.items()):
        message = f"in {form}, the states {listing(data.states)} would be taken for {guessed}"
        raise PhyloError(message, "export to .nex, which declares them")
    return rows


def _symbols(data: Characters, used: list[int], alphabet: Alphabet, form: str) -> dict[int, str]:
    symbols = {code: symbol_of(data, code, alphabet) for code in used}
    for code in (code for code, symbol in symbols.items() if symbol is None):
        row, column = divmod(int(np.argmax(data.codes == code)), data.sites)
        if code < data.missing:
            what = f"the state {data.states[code]}"
        else:
            what = "polymorphism" if data.sets[code - data.gap - 1].polymorphic else "uncertainty"
        place = f"{data.taxa[row]} has in column {data.column_name(column)}"
        raise PhyloError(f"{form} has no symbol for {what}, which {place}", _KEEPS_ALL)
    return {code: symbol for code, symbol in symbols.items() if symbol}


def _check_columns(data: Characters, form: str) -> None:
    columns = data.columns
    hint = "export to .nex, which keeps them, or read the data with assumptions = false"
    if columns.weights is not None and (columns.weights != 1).any():
        raise PhyloError(f"{form} cannot hold the weights of characters", hint)
    if columns.ordered is not None and columns.ordered.any():
        raise PhyloError(f"{form} cannot say which characters are ordered", hint)
    if columns.names or columns.groups or columns.annotations or columns.sets:
        note(f"{form} holds every cell, but no names or groups of columns; .nex holds those too")


def _check_names(taxa: Sequence[str], form: str) -> None:
    for taxon in taxa:
        if taxon != taxon.strip() or "\n" in taxon or "\r" in taxon:
            raise PhyloError(f"{form} cannot hold the name {taxon!r}", _KEEPS_ALL)
