"""Histories as tables. Gains, losses and the root are shown only where the model has a root."""

from collections.abc import Sequence

import numpy as np

from phylodsl.core.arrays import Codes, Floats, Ints
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, suggestion
from phylodsl.core.met.histories.passes import (
    Events,
    edge_events,
    history,
    observed_columns,
    present_state,
)
from phylodsl.core.met.model import Met
from phylodsl.core.notes import note
from phylodsl.core.table import Table
from phylodsl.core.tables.cells import Cells
from phylodsl.core.trees.clades import ancestor, counts_below, node_labels

MOST_CELLS = 50_000_000
_HOW_TO_ROOT = "root it with reroot(met, outgroup), or with outgroup = or tree = in learn"


def events_table(met: Met, data: Characters, by: str, state: str | None, above: float) -> Table:
    """The events of each edge, of each character, or of each likely pair of the two."""
    if state is not None and state not in met.states:
        raise PhyloError(f"the model has no state {state}", suggestion(state, met.states), "state")
    present = present_state(met) if state is None else met.states.index(state)
    if by == "edge":
        keys = _nodes(met, np.arange(1, met.tree.nodes), "edge")
        keys["leaves"] = Cells(counts_below(met.tree, met.tree.leaves)[1:])
        counts = np.array(edge_events(met, data, present))[:, 1:]
    elif by == "character":
        keys = _characters(data, observed_columns(met, data))
        counts = history(met, data, present).by_column
    else:
        nodes, columns, counts = _likely_events(met, data, present, above)
        keys = _nodes(met, nodes, "edge") | _characters(data, columns)
    numbers = dict(zip(Events._fields, map(Cells, counts), strict=True))
    if not met.tree.rooted:
        caption = "Expected changes. The model has no root, so they have no direction."
        note(f"an unrooted model cannot tell gains from losses; {_HOW_TO_ROOT}")
    elif state is None and len(met.states) > 2:
        caption = "Expected changes. Name a state to see its gains and losses."
    else:
        _doubt_root(met)
        return Table(keys | numbers, f"Expected gains and losses of state {met.states[present]}")
    return Table(keys | {"changes": numbers["changes"]}, caption)


def _likely_events(
    met: Met, data: Characters, present: int, above: float
) -> tuple[Ints, Ints, Floats]:
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros((3, 0)))]
    rows = 0

    def watch(nodes: Ints, columns: Ints, events: Floats) -> None:
        nonlocal rows
        edges, places = np.nonzero(events[:, 2] > above)
        found.append((nodes[edges], columns[places], events[edges, :, places].T))
        rows += len(edges)
        _check_size(rows, 6, "raise above, or select fewer columns", "over ")

    history(met, data, present, watcher=watch)
    nodes, columns, counts = map(np.hstack, zip(*found, strict=True))
    order = np.lexsort((columns, nodes))
    return nodes[order], columns[order], counts[:, order]


def ancestors_table(met: Met, data: Characters, at: str | Sequence[str]) -> Table:
    """A row for each ancestor and observed column, with the chance of each state."""
    if at == "all":
        nodes = np.flatnonzero(met.tree.degrees)
    elif not met.tree.rooted:
        message = "the model is unrooted, so its root and its ancestors are unknown"
        raise PhyloError(message, _HOW_TO_ROOT, "at")
    else:
        nodes = np.array([0 if at == "root" else ancestor(met.tree, at, "at")])
    columns = observed_columns(met, data)
    width = len(met.states) + len(data.columns.annotations) + 5
    _check_size(len(nodes) * len(columns), width, 'ask for one node, as in at = "root"')
    states = history(met, data, nodes=nodes).states.reshape(len(met.states), -1)
    highest = states.clip(0, 1, out=states).max(axis=0)
    cells = _nodes(met, nodes.repeat(len(columns)), "ancestor")
    cells |= _characters(data, np.tile(columns, len(nodes)))
    cells |= {"state": Cells(met.states, _first_at(states, highest)), "probability": Cells(highest)}
    cells |= {f"p_{name}": Cells(row) for name, row in zip(met.states, states, strict=True)}
    if met.tree.rooted:
        _doubt_root(met)
        return Table(cells, "The states of ancestors, given the leaves")
    note(f"the model is unrooted, so none of its inner nodes is the root; {_HOW_TO_ROOT}")
    return Table(cells, "The states of inner nodes, given the leaves. The model has no root.")


def _first_at(rows: Floats, highest: Floats) -> Codes:
    """The first of the likeliest states. Rounding, which varies by machine, breaks no tie."""
    first = np.zeros(len(highest), np.min_scalar_type(len(rows)))
    searching, tied = np.ones(len(highest), np.bool_), highest - 1e-12
    for row in rows[:-1]:
        searching &= row < tied
        first += searching
    return first


def _doubt_root(met: Met) -> None:
    """Most programs write an unrooted tree with three branches at its top, and do not mark it."""
    if met.tree.degrees[0] == 3 and met.tree.degrees[1:].max() == 2:
        note(
            "the root has three branches, as an unrooted tree is usually written; "
            "if it is not the true root, use reroot(tree, outgroup) first"
        )


def _check_size(rows: int, columns: int, hint: str, over: str = "") -> None:
    if rows * columns > MOST_CELLS:
        message = f"the table would have {over}{rows:,} rows; the limit is {MOST_CELLS:,} cells"
        raise PhyloError(message, hint)


def _nodes(met: Met, nodes: Ints, title: str) -> dict[str, Cells]:
    return {"node": Cells(nodes), title: Cells(node_labels(met.tree), nodes)}


def _characters(data: Characters, columns: Ints) -> dict[str, Cells]:
    """The columns' names, groups and annotations."""
    known: dict[str, Sequence[str]] = {"character": list(map(data.column_name, range(data.sites)))}
    if data.columns.groups:
        known["group"] = data.columns.groups
    ours = {*known, *Events._fields, "node", "edge", "ancestor", "state", "probability"}
    for name, values in data.columns.annotations.items():
        known[f"{name}_annotation" if name in ours else name] = values
    return {name: Cells(values, columns) for name, values in known.items()}
