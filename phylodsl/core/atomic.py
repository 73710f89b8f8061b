"""Writing a file so that no reader, and no crash, ever meets half of it."""

import os
from pathlib import Path

from phylodsl.core.errors import PhyloError, cause


def write_atomically(target: Path, contents: bytes) -> None:
    """Whatever goes wrong, the target holds either all its old bytes or all the new ones."""
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(contents)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise PhyloError(f"cannot write {target}: {cause(error)}") from None
