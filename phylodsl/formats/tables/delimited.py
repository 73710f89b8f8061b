"""The rows of a CSV or TSV file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bytes
from phylodsl.formats.text import Source

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

_END = "\ud800"
"""No text holds this."""
_NARROWEST = 20
"""A narrower row of letters may be a rule or a repeated header, and is cheap to read as any row."""


class Letters(NamedTuple):
    """Rows with a label, then cells of one ASCII letter, as large gene tables have."""

    line: int
    labels: list[str]
    cells: Bytes


def delimited_rows(source: Source) -> Iterator[Row | Letters]:
    """This uses the source up."""
    csv.field_size_limit(2**31 - 1)
    text, delimiter = source.text, _delimiter(source)
    at, line, size = 0, 1, 0
    # Batches start small, so that few rows share one with the header, and grow to a megabyte.
    while at < len(text):
        end = text.find("\n", at + size) + 1 or len(text)
        batch, size = text[at:end].removesuffix("\n").split("\n"), min(3 * (end - at), 2**20)
        if letters := _letters(line, batch, delimiter):
            yield letters
            at, line = end, line + len(batch)
            continue
        # Only a quoted cell runs past its batch, and only an unclosed one to the end.
        lines = source.lines(at)
        texts = chain(map(itemgetter(1), lines), [_END])
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
        while (done := reader.line_num) < len(batch):
            if (cells := next(reader)) and cells[-1].endswith(_END):
                message = "a quote in this row is never closed"
                raise source.error(line + done, message, "is the file cut short?")
            yield line + done, cells
        at, line = next(lines, (len(text), ""))[0], line + done
    del source.text  # It is as large as the table, which is about to be copied.


def one_by_one(rows: Iterable[Row | Letters]) -> Iterator[Row]:
    for row in rows:
        if isinstance(row, Letters):
            for line, (label, cells) in enumerate(zip(*row[1:], strict=True), row.line):
                yield line, [label, *cells.tobytes().decode()]
        else:
            yield row


def _letters(line: int, batch: list[str], delimiter: str) -> Letters | None:
    width = batch[0].count(delimiter)
    if width < _NARROWEST or len(batch[0]) - batch[0].find(delimiter) != 2 * width:
        return None
    labels = list(map(itemgetter(slice(-2 * width)), batch))
    rest = "".join(map(itemgetter(slice(-2 * width, None)), batch))
    if not (all(map(str.strip, labels)) and rest.isascii()):
        return None
    pairs = np.frombuffer(rest.encode(), "<u2").reshape(-1, width)
    cells = (pairs >> 8).astype(np.uint8)
    written = "".join(labels) + cells.tobytes().decode()
    if delimiter in written or '"' in written or (pairs & 255 != ord(delimiter)).any():
        return None
    return Letters(line, labels, cells)


def _delimiter(source: Source) -> str:
    """The separator that gives the most rows of one width.

    `csv.Sniffer` gives up on tables with rows of remarks above them, or Excel's line sep=;.
    """
    lines = [text for _, text in islice(source.lines(), 80)]
    sample = "".join(lines)

    def merit(delimiter: str) -> tuple[int, int]:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1 and row[0][:1] != "#")
        return max(((times, width) for width, times in widths.items()), default=(0, 0))

    first, *others = [delimiter for delimiter in "\t,;|" if delimiter in sample] or [","]
    delimiter = max(first, *others, key=merit) if others else first
    return " " if " " in sample and merit(delimiter)[0] < 2 <= merit(" ")[0] else delimiter
