"""Writing a value to a file, for a study's `export` and for `phylodsl.export`."""

from pathlib import Path
from typing import Any

from phylodsl.core.atomic import write_atomically
from phylodsl.formats.export import encode
from phylodsl.functions.types import kind_of
from phylodsl.language.operations import OPERATIONS


def export(value: Any, path: str | Path) -> None:
    """Save a value in the format that the path's ending picks, as a study's `export` does."""
    target = Path(path)
    write_atomically(target, contents_of(value, target.suffix.lower()))


def contents_of(value: Any, ending: str) -> bytes:
    """A study draws its figures beforehand, so they may already be bytes."""
    if kind_of(type(value)) == "figure":
        value = OPERATIONS[":draw"](value, ending)
    return value if isinstance(value, bytes) else encode(value, ending)
