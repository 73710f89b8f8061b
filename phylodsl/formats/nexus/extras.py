"""The PHYLODSL block: what a matrix holds and standard NEXUS cannot say. Other programs skip it."""

from dataclasses import replace
from typing import cast

import numpy as np

from phylodsl.core.characters import Characters, Kind, StateSet
from phylodsl.formats.alphabets import SYMBOLS
from phylodsl.formats.nexus.scanner import Scanner, separated, unquoted, whole_number


def read_extras(scanner: Scanner, data: Characters, kind: Kind | None) -> Characters:
    found, annotations = dict[str, list[str]](), {}
    for command in scanner.commands():
        found[command] = scanner.tokens(";,")
        values = tuple(map(unquoted, found[command]))
        if command in ("groups", "annotation") and len(values) != data.sites + (
            command != "groups"
        ):
            raise scanner.error(f"{command.upper()} must have an entry for each column")
        if command == "annotation":
            annotations[values[0]] = values[1:]
    groups = tuple(map(unquoted, found.get("groups", ()))) or None
    data = replace(data, columns=replace(data.columns, groups=groups, annotations=annotations))
    if found.get("kind") not in (["shared"], ["classes"]):
        return data
    states = tuple(map(unquoted, found.get("states", ())))
    if "coding" in found:
        coding = [[whole_number(n) for n in column] for column in separated(found["coding"])]
        numbers = [dict(zip(SYMBOLS, column, strict=False)) for column in coding]
    else:
        numbers = [{state: number for number, state in enumerate(states)}] * data.sites
    try:
        data = _renumbered(data, states, numbers, found.get("described") != ["no"])
    except (LookupError, ValueError, TypeError):
        hint = "if the matrix was edited, delete this block"
        raise scanner.error("the PHYLODSL block does not fit the matrix", hint) from None
    return replace(data, kind=kind or cast(Kind, found["kind"][0]))


def _renumbered(
    data: Characters, states: tuple[str, ...], numbers: list[dict[str, int | None]], described: bool
) -> Characters:
    """The matrix over `states`, given each symbol's state in each column."""
    if len(numbers) != data.sites or len(set(states)) < len(states):
        raise ValueError
    if states == data.states and all(each is numbers[0] for each in numbers):
        return data
    sets: dict[StateSet, int] = {}

    def code(old: int, column: int) -> int:
        if old in (data.missing, data.gap):
            return len(states) + old - data.missing
        cell = data.sets[old - data.gap - 1] if old > data.gap else StateSet((old,), False)
        held = sorted(
            range(len(states))[cast(int, numbers[column][data.states[s]])] for s in cell.states
        )
        if len(held) == 1:
            return held[0]
        return sets.setdefault(StateSet(tuple(held), cell.polymorphic), len(states) + 2 + len(sets))

    codes = np.empty(data.codes.shape, np.uint32)
    for column in range(data.sites):
        olds, places = np.unique(data.codes[:, column], return_inverse=True)
        codes[:, column] = np.array([code(old, column) for old in olds.tolist()])[places]
    labels = None
    if described and data.columns.state_labels:
        labels = tuple(
            {states[cast(int, number[symbol])]: text for symbol, text in texts.items()}
            for number, texts in zip(numbers, data.columns.state_labels, strict=True)
        )
    return replace(
        data,
        codes=codes,
        states=states,
        kind="classes",
        sets=tuple(sets),
        columns=replace(data.columns, state_labels=labels),
    )
