"""New matrices from old: presence columns, merged states, and chosen rows and columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from phylodsl.core.arrays import Bools, Ints, picked
from phylodsl.core.characters import Characters, StateSet, kind_of_states, natural_order
from phylodsl.core.errors import PhyloError, suggestion
from phylodsl.core.notes import note

MOST_CELLS = 3_000_000_000
_CELLS_A_CHUNK = 1 << 20


def _chunks(data: Characters, sites: int) -> list[slice]:
    """Runs of rows small enough for their temporary arrays to stay in the processor's cache."""
    step = max(1, _CELLS_A_CHUNK // max(sites, 1))
    return [slice(start, start + step) for start in range(0, len(data.taxa), step)]


def codes_by_column(data: Characters) -> Bools:
    """`seen[code, column]`: whether some cell of the column has that code."""
    seen = np.zeros((data.gap + 1 + len(data.sets), data.sites), np.bool_)
    for rows in _chunks(data, data.sites):
        if len(seen) > 32:
            seen[data.codes[rows], np.arange(data.sites)] = True
            continue
        marks = np.bitwise_or.reduce(np.uint32(1) << data.codes[rows], axis=0)
        seen |= (marks >> np.arange(len(seen), dtype=np.uint32)[:, None] & 1).astype(np.bool_)
    return seen


def take(
    data: Characters, rows: Sequence[int] | None = None, columns: Ints | None = None
) -> Characters:
    """These rows and columns, in that order."""
    if rows is not None:
        taxa = picked(data.taxa, rows)
        data = replace(data, taxa=taxa, codes=data.codes.take(rows, axis=0))
    if columns is not None:
        codes = data.codes.take(columns, axis=1)
        data = replace(data, codes=codes, columns=data.columns.take(columns))
    return data


def binarize(data: Characters) -> Characters:
    """A presence column for each state that a character has, grouped by that character."""
    seen = codes_by_column(data)
    for index, cell in enumerate(data.sets):
        seen[list(cell.states)] |= seen[data.gap + 1 + index]
    columns, states = np.nonzero(seen[: data.missing].T)
    if len(columns) * len(data.taxa) > MOST_CELLS:
        raise PhyloError(
            f"the presence columns would have {len(columns) * len(data.taxa):,} cells; "
            f"the limit is {MOST_CELLS:,}",
            "select fewer columns first",
        )
    # Word lists have thousands of states, so the sets are looked up as pairs, not in a table.
    members = [
        (data.gap + 1 + index) * data.missing + state
        for index, cell in enumerate(data.sets)
        for state in cell.states
    ]
    marks = np.array([1 if cell.polymorphic else 2 for cell in data.sets])
    codes = np.empty((len(data.taxa), len(columns)), np.uint8)
    wanted = states.astype(data.codes.dtype)
    for rows in _chunks(data, len(columns)):
        cells = data.codes[rows].take(columns, axis=1)
        codes[rows] = (cells == wanted) + (cells >= data.missing).view(np.uint8) * np.uint8(2)
        if data.sets:
            row, column = np.nonzero(cells > data.gap)
            code = cells[row, column].astype(int)
            held = np.isin(code * data.missing + states[column], members)
            codes[rows][row, column] = held * marks[code - data.gap - 1]
    groups = np.array(_distinct_names(data), object)[columns].tolist()
    names = tuple(f"{g}:{data.states[s]}" for g, s in zip(groups, states.tolist(), strict=True))
    described = replace(
        data.columns.take(columns),
        names=names,
        groups=tuple(groups),
        ordered=None,
        state_labels=None,
    )
    return Characters(data.taxa, codes, ("0", "1"), "binary", (), described, varied=data.varied)


def _distinct_names(data: Characters) -> list[str]:
    names = [data.column_name(column) for column in range(data.sites)]
    times = Counter(names)
    return [f"{name}#{n}" if times[name] > 1 else name for n, name in enumerate(names, 1)]


def purines_and_pyrimidines(data: Characters) -> dict[str, str]:
    """The map of RY coding."""
    if data.kind != "dna":
        raise PhyloError('"RY" recodes only DNA and RNA', 'give a map, as in ["a": "x"]', "states")
    return {state: "R" if state in "AG" else "Y" for state in data.states}


def recode(data: Characters, new: Mapping[str, str]) -> Characters:
    """Rename and merge states. Those not in the map stay, and one renamed to ? is missing."""
    for state, label in new.items():
        if not label.strip():
            hint = 'map it to "?" to make it missing'
            raise PhyloError(f"the new name of {state} is empty", hint, "states")
        if state not in data.states:
            hint = suggestion(state, data.states)
            raise PhyloError(f"the data have no state {state}", hint, "states")
    labels = [new.get(state, state) for state in data.states]
    states = natural_order(label for label in labels if label != "?")
    if set(states) <= {"0", "1"}:
        states = ("0", "1")
    kind = kind_of_states(states)
    if kind == "shared" and data.kind == "classes":
        kind = "classes"
    elif kind == "shared" and data.kind == "protein" and set(states) <= set(data.states):
        kind = "protein"
    missing = len(states)
    number = {label: index for index, label in enumerate(states)} | {"?": missing}
    table = [*(number[label] for label in labels), missing, missing + 1]
    sets: dict[StateSet, int] = {}
    for cell in data.sets:
        held = {table[state] for state in cell.states}
        if cell.polymorphic and held != {missing}:
            held.discard(missing)
        if missing in held or len(held) == 1:
            table.append(max(held))
        else:
            merged = StateSet(tuple(sorted(held)), cell.polymorphic)
            table.append(sets.setdefault(merged, missing + 2 + len(sets)))
    lookup = np.array(table, np.min_scalar_type(missing + 1 + len(sets)))
    codes = np.empty(data.codes.shape, lookup.dtype)
    for rows in _chunks(data, 16 * data.sites):
        lookup.take(data.codes[rows], out=codes[rows], mode="wrap")
    # Merged or renamed states have lost their descriptions, and perhaps their order.
    ranks = [number[label] for label in labels if label != "?"]
    ordered = data.columns.ordered if ranks == sorted(ranks) else None
    if ordered is None and data.columns.ordered is not None and data.columns.ordered.any():
        note("recoding changed the order of the states, so no character is ordered any more")
    columns = replace(data.columns, state_labels=None, ordered=ordered)
    return replace(data, codes=codes, states=states, kind=kind, sets=tuple(sets), columns=columns)
