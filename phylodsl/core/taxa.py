"""Comparing taxon names. Names are never altered; an underscore and a space match each other."""

from collections.abc import Iterable, Sequence
from typing import cast
from unicodedata import normalize

from phylodsl.core.errors import PhyloError, listing, nearest, suggestion


def taxon_key(name: str) -> str:
    """What is left of a name when it is compared. Systems differ in how they store accents."""
    return normalize("NFC", name.replace("_", " ").replace("\u00a0", " "))


def distinct(names: str | Iterable[str]) -> list[str]:
    """One name or several as a list, in which each stands once."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def positions(wanted: Iterable[str], available: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands among the available ones. An exact match comes first."""
    wanted = list(wanted)
    if len(wanted) == 1 and wanted[0] in available:
        return [available.index(wanted[0])]
    exact = dict(zip(available, range(len(available)), strict=True))
    found = list(map(exact.get, wanted))
    if None in found:
        taken = set(found)
        loose = {taxon_key(name): index for name, index in exact.items() if index not in taken}
        found = [
            loose.pop(taxon_key(name), None) if index is None else index
            for name, index in zip(wanted, found, strict=True)
        ]
    return found


def find_taxa(
    wanted: Sequence[str], available: Sequence[str], where: str, argument: str | None = None
) -> list[int]:
    """The positions of names that must all be available; `where` is, say, "the tree"."""
    found = positions(wanted, available)
    if None in found:
        name = wanted[found.index(None)]
        raise PhyloError(f"{where} has no taxon {name}", suggestion(name, available), argument)
    return cast(list[int], found)


def match_taxa(
    first: Sequence[str], second: Sequence[str], sides: tuple[str, str] = ("the tree", "the data")
) -> list[int]:
    """The position in `second` of each name in `first`. Both must hold the same taxa."""
    found = positions(first, second)
    matched = [index for index in found if index is not None]
    if len(matched) == len(first) == len(second):
        return matched
    used = set(matched)
    only = (
        [name for name, index in zip(first, found, strict=True) if index is None],
        [name for index, name in enumerate(second) if index not in used],
    )
    lines = [f"{sides[0]} and {sides[1]} have different taxa"]
    lines += [
        f"only in {side}: {listing(names, 15)}"
        for side, names in zip(sides, only, strict=True)
        if names
    ]
    close = [(name, nearest(name, only[1][:2000])) for name in only[0][:15]]
    if spellings := [f"{name} ~ {other}" for name, other in close if other]:
        lines.append(f"nearest spellings: {listing(spellings, 15)}")
    raise PhyloError(
        "\n".join(lines), "fix spellings with rename(...); keep the shared taxa with prune(...)"
    )
