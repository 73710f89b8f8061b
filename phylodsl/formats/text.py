"""A file as text, packed or not, and the errors that point into it."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from phylodsl.core.errors import PhyloError, cause, nearest
from phylodsl.core.notes import note

MOST_BYTES = 4 * 2**30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Source:
    """Readers keep their place as an offset into `text`. Lines are counted only for a message."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        with self._opened() as stream:
            self.start = stream.read(64)
        self._counted = 0, 1

    @property
    def is_workbook(self) -> bool:
        return self.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    def read(self) -> bytes:
        """All of the file, unpacked."""
        with self._opened() as stream:
            if isinstance(stream, io.FileIO):
                self.check_size(stream.seek(0, io.SEEK_END))
            else:
                self.check_size(stream.seek(MOST_BYTES + 1))  # This unpacks, and keeps nothing.
            stream.seek(0)
            return stream.read()

    @cached_property
    def text(self) -> str:
        """Without a byte-order mark, and with a line feed for any line ending."""
        # With no chunk to judge, the library takes the first encoding that fits. Its test for
        # odd-looking text would fail both alignments and phonetic forms.
        match = from_bytes(
            self.read(), cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
        ).best()
        if match is None:
            message = "this is not text in UTF-8, UTF-16 or Windows-1252"
            raise self.error(None, message, "save it as UTF-8")
        if match.encoding == "cp1252":
            note(f"{self.name} is not UTF-8, so it was read as Windows-1252; check its accents")
        return io.IncrementalNewlineDecoder(None, translate=True).decode(str(match), final=True)

    @cached_property
    def head(self) -> str:
        """Enough of the text to tell its format."""
        return self.text[: 2**16]

    def lines(self, at: int = 0) -> Iterator[tuple[int, str]]:
        """Each line from that offset on, with its own offset."""
        text = self.text
        while at < len(text):
            end = text.find("\n", at) + 1 or len(text)
            yield at, text[at:end]
            at = end

    def next_lines(self, at: int, count: int) -> str:
        """That many whole lines from that offset on; empty if there are fewer."""
        found = re.compile(rf"(?:.*+\n){{{count}}}+").match(self.text, at)
        return found[0] if found else ""

    def line(self, at: int) -> int:
        """The number of the line that holds that offset."""
        at = min(at, len(self.text) - 1)
        known, line = self._counted if self._counted[0] <= at else (0, 1)
        self._counted = at, line + self.text.count("\n", known, at)
        return self._counted[1]

    def error(self, line: int | None, message: str, hint: str | None = None) -> PhyloError:
        place = f"{self.path}:{line}" if line else self.path
        return PhyloError(f"{place}: {message}", hint, "path")

    def error_at(self, at: int, message: str, hint: str | None = None) -> PhyloError:
        return self.error(self.line(at), message, hint)

    @contextmanager
    def placed(self, at: int | None = None) -> Iterator[None]:
        """Put the file's name, and the line of that offset, before the errors raised within."""
        try:
            yield
        except PhyloError as fault:
            if fault.argument:
                raise
            raise self.error(at and self.line(at), fault.message, fault.hint) from None

    def check_size(self, size: int) -> None:
        if size > MOST_BYTES:
            raise self.error(None, f"a file may hold at most {MOST_BYTES >> 30} GiB, unpacked")

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            if not self.path.is_file():
                raise self._absent()
            with io.FileIO(self.path) as file:
                is_gzip = file.read(2) == b"\x1f\x8b"
                file.seek(0)
                if is_gzip or self.name.endswith(".zip"):
                    from phylodsl.formats.packed import unpacked

                    with self.placed(), unpacked(file, is_gzip) as stream:
                        yield stream
                else:
                    yield file
        except OSError as error:
            raise self.error(None, f"cannot be read: {cause(error)}") from None

    def _absent(self) -> PhyloError:
        if self.path.exists():
            return self.error(None, "this is not a file", "give the path of a file")
        close = nearest(self.name, (other.name for other in self.path.parent.glob("*")))
        return self.error(None, "there is no such file", close and f"did you mean {close}?")
