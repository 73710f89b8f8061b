"""Rows of one-letter symbols, gathered in one buffer and turned into codes where they lie."""

import re
from array import array

import numpy as np

from phylodsl.core.arrays import Bytes, Codes
from phylodsl.core.characters import Characters, Kind, StateSet
from phylodsl.core.errors import PhyloError, plural
from phylodsl.core.notes import note
from phylodsl.formats.alphabets import SYMBOLS, Alphabet, alphabet_of, guess_alphabet
from phylodsl.formats.coding import UNSEEN, Draft, code_of
from phylodsl.formats.text import Source

MOST_TAXA = 5_000_000
MOST_CELLS = 4_000_000_000

SETS = re.compile(r"\([^(){}]*\)|\{[^(){}]*\}")
_SET = "\x80"
"""Holds the place of a set of states. No symbol can be mistaken for it, since symbols are ASCII."""
_STEP = 2**16
"""So many cells, and their copies, stay in the processor's cache."""


def check_size(source: Source, at: int, taxa: int, sites: int) -> None:
    """Refuse a header's promise before anything is allocated for it."""
    promise = f"the header promises {plural(taxa, 'taxon', 'taxa')} and {plural(sites, 'column')}"
    if taxa > MOST_TAXA or taxa * sites > MOST_CELLS:
        limit = f"the limit is {MOST_TAXA:,} taxa and {MOST_CELLS:,} cells"
        raise source.error_at(at, f"{promise}; {limit}")
    if not taxa or not sites:
        raise source.error_at(at, f"{promise}: the matrix is empty")
    if taxa * sites > max(2 * len(source.text), 2**24):
        message = f"{promise}, but the file has only {plural(len(source.text), 'letter')}"
        raise source.error_at(at, message, "the header is wrong, or the file is cut short")


class Grid:
    """`rows` and `sites` are what a header promises. Without one, the first row sets `sites`."""

    def __init__(
        self, source: Source, rows: int = 0, sites: int | None = None, sets: bool = False
    ) -> None:
        self.source, self.sites, self.has_sets = source, sites, sets
        self.taxa: list[str] = []
        self.starts = array("Q")
        """The offset of each row's name."""
        self._rows: dict[str, int] = {}
        self.filled = array("I")
        # Pages that are never written cost nothing, and numpy asks for large ones, which are quick.
        self._cells = np.empty(rows * sites if sites else len(source.text), np.uint8).data
        self._sets: dict[int, list[str]] = {}
        self._draft = Draft()
        self._first_seen: dict[str, tuple[int, int]] = {}

    def new_row(self, taxon: str, at: int) -> int:
        if not taxon:
            raise self.source.error_at(at, "a row has no name")
        if len(self.taxa) == MOST_TAXA:
            raise self.source.error_at(at, f"a matrix may have at most {MOST_TAXA:,} taxa")
        self.taxa.append(taxon)
        self.starts.append(at)
        self.filled.append(0)
        return len(self.taxa) - 1

    @property
    def rows(self) -> dict[str, int]:
        """Each taxon's row. Kept only when asked for: beside short rows, it is much memory."""
        self._index()
        return self._rows

    def _index(self) -> None:
        for row in range(len(self._rows), len(self.taxa)):
            if (first := self._rows.setdefault(taxon := self.taxa[row], row)) != row:
                line, hint = self.source.line(self.starts[first]), "give each row its own name"
                message = f"repeated taxon: {taxon} is also on line {line}"
                raise self.source.error_at(self.starts[row], message, hint)

    def add(self, row: int, text: str, at: int) -> None:
        """Go on with a row. The text starts at the offset `at`, and its spaces mean nothing."""
        if self.has_sets and ("(" in text or "{" in text):
            text = self._without_sets(row, text, at)
        elif not text.isascii():
            text = self._plain(row, text, at)
        for start in range(0, len(text), _STEP):
            self._add_symbols(row, text[start : start + _STEP], at + start)

    def _add_symbols(self, row: int, text: str, at: int) -> None:
        symbols = self._draft.code(text)
        if symbols is None:
            for symbol in self._draft.learn(text):
                self._first_seen.setdefault(symbol, (at + text.index(symbol), row))
            symbols = self._draft.code(text, spaced=True) or bytearray()
        start = row * (self.sites or 0) + self.filled[row]
        self.filled[row] += len(symbols)
        end = start + len(symbols)
        # Cells past the end of a row or of the matrix are only counted, for the error to come.
        if end <= len(self._cells) and (self.sites is None or self.filled[row] <= self.sites):
            self._cells[start:end] = symbols

    def add_block(self, text: str) -> bool:
        """Go on with all the rows at once, a line each, if that is plain sailing: the lines are
        equally long and have no new symbol. Else nothing is added."""
        start, sites = self.filled[0], self.sites or 0
        # Line ends have no byte in the draft, and must be all that has none.
        block = bytearray(text, "utf-8").translate(self._draft.table, b" \t")
        width = block.find(UNSEEN)
        ends = bytes([UNSEEN]) * len(self.taxa)
        if (
            not 0 < width <= sites - start
            or not len(ends) == self.filled.count(start) == block.count(UNSEEN)
            or not (text.isascii() and text.endswith("\n"))
            or block[width :: width + 1] != ends
        ):
            return False
        cells = np.frombuffer(block, np.uint8).reshape(len(ends), -1)
        self._bytes[:, start : start + width] = cells[:, :-1]
        self.filled = array("I", [start + width]) * len(ends)
        return True

    def _plain(self, row: int, text: str, at: int) -> str:
        """Spaces of any sort become plain ones; other symbols beyond ASCII are unknown."""
        text = re.sub(r"[^\S\n]|[\ufeff\u200b]", " ", text)
        if odd := re.search(r"[^\x00-\x7f]", text):
            where = "an alignment, whose symbols are ASCII"
            raise self._unknown(odd[0], at + odd.start(), row, where)
        return text

    def _without_sets(self, row: int, text: str, at: int) -> str:
        text = text if text.isascii() else self._plain(row, text, at)
        sets = SETS.findall(text)
        self._sets.setdefault(row, []).extend(sets)
        for symbol in set("".join(sets)) - set("(){},/&~ \t\n"):
            self._first_seen.setdefault(symbol, (at, row))
        return SETS.sub(_SET, text)

    def check_row(self, row: int, promised_by: str = "the header promises") -> None:
        if self.filled[row] != self.sites:
            has = f"{self.taxa[row]} has {plural(self.filled[row], 'column')}"
            spaced = self.has_sets and self.filled[row] > (self.sites or 0)
            cause = "does the name have a space?" if spaced else "is the file cut short?"
            hint = f"rows must be aligned, all of one length; {cause}"
            raise self.source.error_at(
                self.starts[row], f"{has}, but {promised_by} {self.sites:,}", hint
            )

    @property
    def seen(self) -> str:
        return "".join(sorted(self._first_seen.keys() - {_SET}))

    @property
    def _bytes(self) -> Bytes:
        shape = len(self.taxa), self.sites or 0
        return np.frombuffer(self._cells, np.uint8, shape[0] * shape[1]).reshape(shape)

    def guess(self) -> Alphabet:
        cells = self._bytes.reshape(-1)
        sample = cells[:: len(cells) // 2**13 | 1].tobytes()
        return guess_alphabet(self.seen, self._draft.symbols(sample))

    def guess_states(self) -> str:
        """The symbols of a morphological matrix that does not list them."""
        guessed = self.guess()
        if guessed.kind in ("binary", "classes"):
            return SYMBOLS if guessed.states[-1].isalpha() else SYMBOLS[:10]
        return alphabet_of("classes", self.seen).states

    def undeclared(self, kind: Kind | None) -> Characters:
        """The characters of a file that does not say what its symbols mean."""
        alphabet = alphabet_of(kind, self.seen) if kind else self.guess()
        if "." in self.seen and self._dots_match():
            note(f"{self.source.name}: a dot was read as the state of the first row")
            return self.characters(alphabet, match=".")
        if "." in self.seen:
            note(f"{self.source.name}: a dot was read as a gap")
        return self.characters(alphabet._replace(gap=alphabet.gap + "."))

    def _dots_match(self) -> bool:
        """Files that abbreviate the first row's states with dots seldom spell them out."""
        first, *others = self._bytes[:100, :10_000]
        dot, unknown = self._draft["."], [self._draft["-"], self._draft["?"]]
        dotted = np.array([row for row in others if dot in row] or [first])
        spelled = (dotted == first) & ~np.isin(first, unknown)
        return dot not in self._bytes[0] and spelled.sum() <= (dotted == dot).sum() / 4

    def characters(
        self, alphabet: Alphabet, match: str = "", transposed: bool = False
    ) -> Characters:
        """This uses the grid up. `match` stands for the first taxon's cell, which in a grid that is
        `transposed` is the first of the row."""
        table, sets = bytearray(range(256)), dict[StateSet, int]()
        for symbol in sorted(self.seen.replace(match, ""), key=self._first_seen.__getitem__):
            if alphabet.spelling(symbol) is None:
                raise self._unknown(symbol, *self._first_seen[symbol], str(alphabet))
        for symbol in self.seen.replace(match, ""):
            table[self._draft[symbol]] = code_of(symbol, alphabet, sets)
        written = [cell for row in sorted(self._sets) for cell in self._sets[row]]
        code = {cell: code_of(cell, alphabet, sets) for cell in dict.fromkeys(written)}
        places = np.flatnonzero(self._bytes == self._draft[_SET] if written else False)
        matches = self._matches(match, transposed)
        if table[:UNSEEN] != bytes(range(UNSEEN)):
            cells = self._cells[: self._bytes.size]
            for part in (cells[start : start + _STEP] for start in range(0, len(cells), _STEP)):
                part[:] = bytearray(part).translate(table)
        width = np.min_scalar_type(len(alphabet.states) + 1 + len(sets))
        codes: Codes = self._bytes.astype(width, copy=False)
        codes.reshape(-1)[places] = [code[cell] for cell in written]
        for row, packed in enumerate(matches):
            np.copyto(
                codes[row],
                codes[row, 0] if transposed else codes[0],
                where=np.unpackbits(packed, count=self.sites).view(bool),
            )
        states = tuple(alphabet.states)
        try:
            return Characters(tuple(self.taxa), codes, states, alphabet.kind, tuple(sets))
        except PhyloError:
            self._index()  # The fault is a repeated taxon, which this tells of with its lines.
            raise

    def _matches(self, match: str, transposed: bool) -> list[Bytes]:
        if not match or match not in self.seen:
            return []
        if self._draft[match] in (self._bytes[:, 0] if transposed else self._bytes[0]):
            message = f"the first taxon has {match}, which stands for the first taxon's own state"
            raise self.source.error_at(self.starts[0], message)
        return [np.packbits(row == self._draft[match]) for row in self._bytes]

    def _unknown(self, symbol: str, at: int, row: int, where: str) -> PhyloError:
        hint = 'write ? for a missing cell; to read the symbols another way, give kind = "..."'
        if symbol in "(){}":
            hint = "close each set of states on its line" if self.has_sets else "use NEXUS for sets"
        message = f"unknown symbol {symbol!r} in the row of {self.taxa[row]}, for {where}"
        return self.source.error_at(at, message, hint)
