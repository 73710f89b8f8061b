"""Character sets, weights and types, from ASSUMPTIONS, SETS, MRBAYES and PAUP blocks."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from phylodsl.core.arrays import Ints
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, plural
from phylodsl.core.notes import note
from phylodsl.formats.newick_syntax import COMMENTS
from phylodsl.formats.nexus.scanner import Scanner, key, separated, settings, unquoted, whole_number

_DEFINITIONS = ("charset", "charpartition", "typeset", "wtset", "exset")
_STEPS = ("exclude", "delete", "weights", "assume")
_TOKEN = re.compile(
    rf"'(?:[^']|'')*'|{COMMENTS.pattern}|[=,:()*]|[^\s=,:()*\[]+?(?:-(?=')|(?![^\s=,:()*\[]))"
)
_ORDERED = ("ord", "ordered", "wagner")
_UNORDERED = ("unord", "unordered", "fitch")


class Assumptions:
    """What the blocks after a matrix say of it. Their faults are notes: the matrix is sound."""

    def __init__(
        self, data: Characters, title: str, eliminated: list[str], weights: list[str]
    ) -> None:
        self.sites, self.names, self.title = data.sites, data.columns.names or (), key(title)
        self.sets: dict[str, Ints] = {}
        self.types: list[tuple[str, Ints | slice]] = []
        self.weights: list[tuple[float, Ints]] = []
        self.excluded: list[list[str]] = [eliminated] if eliminated else []
        if weights:
            self.weights = [(_weight(text), held) for text, held in self._parts(weights, True)]

    def read(self, scanner: Scanner, follows: bool) -> None:
        """`follows`: whether ours is the last matrix so far, which is meant unless one is named."""
        try:
            for command in scanner.commands():
                if command in _STEPS and follows:
                    step = f"{command.upper()} was not applied: it is a step of an analysis"
                    note(f"{scanner.place}: {step}")
                if command not in (*_DEFINITIONS, "link", "options", "ctype"):
                    scanner.raw_command()
                    continue
                place, tokens = scanner.place, _tokens(scanner)
                if command == "link":
                    follows = self._is_ours(settings(tokens), follows)
                    continue
                try:
                    self._command(command, tokens, follows)
                except PhyloError as fault:
                    note(f"{place}: {command.upper()} was not applied: {fault.message}")
        except PhyloError as fault:
            note(f"{fault.message}; the rest of the block was skipped")

    def _is_ours(self, link: dict[str, str], default: bool) -> bool:
        return key(link["characters"]) == self.title if link.get("characters") else default

    def _command(self, command: str, tokens: list[str], follows: bool) -> None:
        if command == "options":
            if follows and (default := settings(tokens).get("deftype")):
                self.types.insert(0, (default.lower(), slice(None)))
            return
        if command == "ctype":
            self.types += self._parts(tokens) if follows else []
            return
        starred, name, qualifiers, body = _definition(tokens)
        if not self._is_ours(qualifiers, follows):
            return
        vector = "vector" in qualifiers
        if vector and command in ("charset", "exset"):
            body = [str(column) for column, mark in enumerate("".join(body), 1) if mark == "1"]
        if command == "charset":
            self.sets[name] = self._columns(body)
        elif command == "charpartition":
            self.sets = self.sets | {
                part: held for part, held in self._parts(body, vector) if part not in self.sets
            }
        elif not starred:
            raise PhyloError(f"{name} is not marked as the default, with a *")
        elif command == "exset":
            self._columns(body)
            self.excluded.append(body)
        elif command == "typeset":
            self.types += self._parts(body, vector)
        else:
            self.weights = [(_weight(text), held) for text, held in self._parts(body, vector)]

    def _parts(self, tokens: list[str], vector: bool = False) -> list[tuple[str, Ints]]:
        """`ord: 1-3, unord: 4`, or as a vector `ord ord ord unord`."""
        if vector:
            values = np.array(list(tokens[0]) if len(tokens) == 1 < self.sites else tokens)
            if len(values) != self.sites:
                raise PhyloError(
                    f"it has {len(values):,} values for {plural(self.sites, 'column')}"
                )
            return [
                (value, np.flatnonzero(values == value)) for value in dict.fromkeys(values.tolist())
            ]
        parts = list(filter(None, separated(tokens)))
        if any(part[1:2] != [":"] for part in parts):
            raise PhyloError("each part must be a name or value, a colon, and columns")
        return [(unquoted(part[0]), self._columns(part[2:])) for part in parts]

    def _columns(self, tokens: list[str]) -> Ints:
        """The columns of `1 3-8 9-.\\3 other_set`, from 0."""
        words, found = list(self._words(tokens))[::-1], [np.empty(0, np.int64)]
        while words:
            word = words.pop()
            if not whole_number(word) and (named := self._named_set(word)) is not None:
                found.append(named)
                continue
            first = last = self._column(word)
            step = 1
            if len(words) > 1 and words[-1] == "-":
                _, last = words.pop(), self._column(words.pop())
            if len(words) > 1 and words[-1] == "\\":
                _, step = words.pop(), whole_number(words.pop()) or 0
            if last < first or not 0 < step <= self.sites:
                raise PhyloError(f"the range from {word} is empty")
            found.append(np.arange(first, last + 1, step))
        return found[1] if len(found) == 2 else np.unique(np.concatenate(found))

    def _words(self, tokens: list[str]) -> Iterator[str]:
        """Hyphens split a token only if it is no name."""
        for token in tokens:
            if token[0] == "'" or unquoted(token) in self.sets or key(token) in self._numbers:
                yield token
            else:
                yield from token.replace("-", " - ").replace("\\", " \\ ").replace(",", "").split()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {key(name): column for column, name in reversed(list(enumerate(self.names)))}

    def _named_set(self, word: str) -> Ints | None:
        if word.lower() == "all":
            return np.arange(self.sites)
        return next((held for name, held in self.sets.items() if key(name) == key(word)), None)

    def _column(self, word: str) -> int:
        number = self.sites if word == "." else whole_number(word)
        column = self._numbers.get(key(word), -1) if number is None else number - 1
        if not 0 <= column < self.sites:
            raise PhyloError(f"the matrix has no column {word}")
        return column

    def applied_to(self, data: Characters, file: str) -> Characters:
        weights = ordered = None
        if self.types:
            ordered = np.zeros(self.sites, np.bool_)
            for name, held in self.types:
                ordered[held] = name.lower() in _ORDERED
                if name.lower() not in _ORDERED + _UNORDERED:
                    note(f"{file}: characters of the type {name} are treated as unordered")
        if self.weights or self.excluded:
            weights = np.ones(self.sites)
            for weight, columns in self.weights:
                weights[columns] = weight
            for tokens in self.excluded:
                weights[columns := self._columns(tokens)] = 0
                if len(columns):
                    note(
                        f"{file} excludes {plural(len(columns), 'column')}, kept with the weight 0"
                    )
        columns_now = replace(
            data.columns,
            weights=None if weights is None or (weights == 1).all() else weights,
            ordered=ordered if ordered is not None and ordered.any() else None,
            sets=self.sets,
        )
        return replace(data, columns=columns_now)


def _tokens(scanner: Scanner) -> list[str]:
    """A hyphen is left in its word, which may be a name, but a quote after it opens."""
    return [token for token in _TOKEN.findall(scanner.raw_command()[:-1]) if token[0] != "["]


def _definition(tokens: list[str]) -> tuple[bool, str, dict[str, str], list[str]]:
    """The four parts of `* name (qualifiers) = body`."""
    starred = tokens[:1] == ["*"]
    name, *rest = tokens[starred:] or [""]
    qualifiers = {}
    if rest[:1] == ["("] and ")" in rest:
        qualifiers, rest = settings(rest[1 : rest.index(")")]), rest[rest.index(")") + 1 :]
    if "=" not in rest:
        raise PhyloError("it has no =")
    qualifiers |= settings(rest[: rest.index("=")])
    return starred, unquoted(name), qualifiers, rest[rest.index("=") + 1 :]


def _weight(text: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise PhyloError(f"{text} is not a weight")
    return weight
