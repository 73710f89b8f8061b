"""Gzipped and zipped files. Their libraries are slow to import, and most files need neither."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from phylodsl.core.errors import PhyloError


@contextmanager
def unpacked(contents: bytes) -> Iterator[IO[bytes]]:
    file, is_gzip = io.BytesIO(contents), contents.startswith(b"\x1f\x8b")
    try:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else _only_member(file)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise PhyloError("the packed file is damaged or cut short") from None


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if m.file_size and "__MACOSX" not in m.filename]
    if len(members) != 1 or members[0].flag_bits & 1 or members[0].compress_type not in (0, 8):
        raise PhyloError("this archive does not hold just one plain file", "unpack it")
    return archive.open(members[0])
