"""PHYLIP alignments: strict or relaxed names, sequential or interleaved rows.

A file does not say which it has, so each is tried against the counts in its header.
"""

import re
from collections.abc import Callable, Iterator

from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, plural
from phylodsl.core.notes import note
from phylodsl.formats.grid import Grid, check_size
from phylodsl.formats.options import Options
from phylodsl.formats.text import Source

_HEADER = re.compile(r"\s*(\d{1,30})[ \t]+(\d{1,30})((?:[ \t]+[A-Za-z]+)*)\s*")
_NAMES = (
    re.compile(r"\s*(\S+)"),
    re.compile(r"(.{1,10})"),
    re.compile(r"\s*(\S+(?: \S+)*+)(?=  |\t| ?\n)"),
)
"""Relaxed names end at a space, strict ones after ten letters, and PAML's at two spaces."""

_AFTER = re.compile(r"\s*(?:\d+|(?:\(|/[/*]|___).*)\s*")
_LETTERS = re.compile(r"(?:[^\dA-Za-z]*[A-Za-z]){3}\D*")
_NAMES_FIRST = r"\s*\d+\s+\d+[A-Z \t]*I[A-Z \t]*\n(?:G[\d\s]+\n)?(?:\s*\S+[ \t]*\n){2}"
_NUMBERED = re.compile(r"([-?.*A-Za-z\s]++)(?<=\s)\d{1,9}\s*")


class _Attempt:
    """One way to read the file. `fitted` counts the cells that bore it out before any fault."""

    def __init__(self, source: Source, name: re.Pattern[str]) -> None:
        self.source, self.name, self.fitted = source, name, 0
        self.wrapped, self.after = False, ""
        self.lines, self.at = source.lines(), 0
        header = next(filter(None, map(_HEADER.fullmatch, iter(self._next, ""))), None)
        if header is None:
            raise source.error(1, "a PHYLIP file starts with its numbers of taxa and of columns")
        self.taxa, self.sites, self.flags = int(header[1]), int(header[2]), header[3].upper()
        check_size(source, self.at, self.taxa, self.sites)
        self.grid = Grid(source, self.taxa, self.sites)
        if "P" in self.flags:
            message = "P in the header marks PAML's counts of site patterns, which cannot be read"
            raise source.error_at(self.at, message, "give the alignment that they come from")
        if "G" in self.flags and "C" not in self.flags:
            self._skip_genes()

    def _skip_genes(self) -> None:
        """PAML's `G 2` is followed by the genes' lengths, or else by each column's gene."""
        if not (genes := re.fullmatch(r"G\s*\d+(.*)\s*", self._next())):
            raise self.source.error_at(self.at, "G in the header promises a line such as G 2")
        marks = self.sites if genes[1].strip() else 0
        while marks not in (self.sites, self.sites / 3) and (text := self._next()):
            marks += len("".join(text.split()))

    def _next(self) -> str:
        """The next line that is not blank; empty at the end of the file."""
        for at, text in self.lines:
            self.at = at
            if not text.isspace():
                return text
        return ""

    def _unnumbered(self, text: str) -> str:
        """Sequences of letters may have their position at the end of a line."""
        found = text[-40:].rstrip()[-1:].isdigit() and _NUMBERED.fullmatch(text)
        if found and _LETTERS.fullmatch(self.grid.seen + found[1][:100]):
            return found[1] + "\n"
        return text

    def _named_rows(self) -> Iterator[tuple[int, str]]:
        """Each new row, with the cells on its first line."""
        for row in range(self.taxa):
            if not (text := self._next()):
                has = f"the file has {plural(row, 'row')}, but the header promises {self.taxa:,}"
                raise self.source.error_at(self.at, has, "is the file cut short?")
            name = self.name.match(text)
            self.grid.new_row(name[1].strip() if name else "", self.at)
            yield row, self._unnumbered(text[name.end() if name else 0 :])

    def sequential(self) -> None:
        grid = self.grid
        for row, text in self._named_rows():
            grid.add(row, text, self.at)
            pieces: list[str] = []
            room, start = self.sites - grid.filled[row], 0
            while room > 0 and (line := next(self.lines, None)):
                self.at, text = line
                start, text = start or self.at, self._unnumbered(text)
                room -= len("".join(text.split()))
                if room >= 0:
                    pieces.append(text)
                    self.wrapped = True
            if pieces:
                grid.add(row, "".join(pieces), start)
            grid.check_row(row)
            self.fitted += self.sites

    def interleaved(self) -> None:
        grid = self.grid
        for row, text in self._named_rows():
            self._add_part(row, text)
        while grid.filled[0] < self.sites and (first := self._next()):
            self._later_block(first)
        for row in range(self.taxa):
            grid.check_row(row)

    def _later_block(self, first: str) -> None:
        """Some programs repeat the names in every block."""
        grid = self.grid
        named = first.startswith(grid.taxa[0]) and first[len(grid.taxa[0]) :][:1].isspace()
        block = self.source.next_lines(self.at, self.taxa)
        lines = map(str.removeprefix, block.splitlines(True), grid.taxa) if named else [block]
        if grid.add_block("".join(lines)):
            self.lines = self.source.lines(self.at + len(block))
            self.fitted = grid.filled[0] * self.taxa
            return
        for row, taxon in enumerate(grid.taxa):
            text = self._next() if row else first
            self._add_part(row, self._unnumbered(text.removeprefix(taxon * named)))

    def _add_part(self, row: int, text: str) -> None:
        self.grid.add(row, text, self.at)
        taxa, filled = self.grid.taxa, self.grid.filled
        if filled[row] != filled[0] or not 0 < filled[row] <= self.sites:
            other = f"{taxa[0]} has {filled[0]:,}" if row else f"the header promises {self.sites:,}"
            message = f"{taxa[row]} has {plural(filled[row], 'column')} so far, but {other}"
            raise self.source.error_at(self.at, message, "rows must be aligned, all of one length")
        self.fitted = filled[0] * (row + 1) if row and len(taxa) == row + 1 else self.fitted

    def _is_prose(self, text: str) -> bool:
        """Whether a line is a remark, and not one more row: few of its letters are symbols."""
        words, seen = text.split(), self.grid.seen
        rest = "".join(words[1:])
        foreign = sum(letter.isalpha() and letter not in seen for letter in rest)
        return len(words) > 3 and 2 * foreign > len(rest) and not set(words[-1]) <= set(seen)

    def finish(self, options: Options) -> Characters:
        text = self._next()
        if _HEADER.fullmatch(text) or _AFTER.fullmatch(text) or self._is_prose(text):
            place = f"{self.source.name}:{self.source.line(self.at)}"
            self.after = f"{place}: only the first data set, up to here, was read"
        elif text.strip("\x1a"):
            promise = f"{plural(self.taxa, 'row')} of {plural(self.sites, 'column')}"
            raise self.source.error_at(self.at, f"the header promises {promise}, but there is more")
        self.fitted += 1
        return self.grid.undeclared(options.kind)


def read_characters(source: Source, options: Options) -> Characters:
    faults: list[tuple[int, PhyloError]] = []

    def read(layout: Callable[[_Attempt], None]) -> tuple[Characters, _Attempt] | None:
        for name in _NAMES:
            attempt = _Attempt(source, name)
            try:
                layout(attempt)
                return attempt.finish(options), attempt
            except PhyloError as fault:
                faults.append((attempt.fitted, PhyloError(*fault.args)))
        return None

    found = read(_Attempt.sequential)
    if found is None or (found[1].wrapped and "S" not in found[1].flags):
        other = read(_Attempt.interleaved)
        if found and other and found[0].taxa != other[0].taxa and "I" not in other[1].flags:
            hint = "add I or S after the numbers on the first line"
            raise source.error(None, "the rows fit as interleaved and as sequential", hint)
        found = other or found
    if found is None and re.match(_NAMES_FIRST, source.head):
        message = "this is PAML's interleaving, with all the names first, which cannot be read"
        raise source.error(None, message, "put each name before its row, or save it as FASTA")
    if found is None:
        raise max(faults, key=lambda fault: fault[0])[1]
    if found[1].after:
        note(found[1].after)
    return found[0]
