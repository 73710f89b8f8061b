"""The typed program: steps that name their inputs directly, and the effects that need them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from phylodsl.functions.types import Type
from phylodsl.language.files import Destinations
from phylodsl.language.source import Source, Span

UNKNOWN: Any = object()
REPEAT = "repeat"
FAILURE_COLUMNS = ("error", "failure", "failed cell")
"""Where a sweep says why a cell failed: the first of these names that it does not yield."""


class Step:
    """One operation or function call, with its type.

    `operation` is a function's name, a key of `OPERATIONS`, or "literal", "axis" or "sweep".
    """

    def __init__(
        self,
        operation: str,
        type: Type,
        span: Span,
        inputs: Mapping[str, Step] | None = None,
        value: Any = UNKNOWN,
    ) -> None:
        self.operation, self.type, self.span = operation, type, span
        self.inputs = dict(inputs or {})
        self.value = value
        """The result, where it is known before the run."""
        self.axes: frozenset[str] = frozenset().union(*(each.axes for each in self.inputs.values()))
        """The axes of the enclosing sweep that it varies along, the repeat included."""
        self.places: dict[str, Span] = {}
        """Where each input was written, to point errors at."""
        self.owner = ""
        """The declared name, yield column, export or printed expression that it belongs to."""
        self.draw = 0
        """For a call that draws: its position among its owner's draws, from 1."""
        self.timed = False
        """Whether `seconds` asks how long it takes."""
        self.sweep: Sweep | None = None
        self.paths: list[str] = []
        """The inputs that name a file to read."""
        self.files: list[Path] = []
        """The files that it may read."""


class Sweep(NamedTuple):
    axes: dict[str, Step]
    """Each axis's "axis" step, whose one input, `values`, is its list."""
    repeats: int | None
    columns: dict[str, Step]
    body: list[Step]
    """The steps that vary from cell to cell, inputs first."""


class Effect(NamedTuple):
    """A `print` of one expression, an `assert` or an `export`."""

    keyword: str
    span: Span
    step: Step
    path: str = ""


class Program(NamedTuple):
    source: Source
    seed: int
    parameters: dict[str, Any]
    effects: list[Effect]
    destinations: Destinations


def upstream(roots: Iterable[Step]) -> list[Step]:
    """The steps and all that they need, inputs first."""
    ordered: dict[Step, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        step, ready = stack.pop()
        if ready:
            ordered[step] = None
        elif step not in ordered:
            stack += [(step, True), *((each, False) for each in reversed(step.inputs.values()))]
    return list(ordered)


def is_timed(root: Step) -> bool:
    """Whether a clock can change the value."""
    steps = upstream([root])
    steps += [each for step in steps if step.sweep for each in step.sweep.body]
    return any(step.operation == "seconds" or "time_limit" in step.inputs for step in steps)
