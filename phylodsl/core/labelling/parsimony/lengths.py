"""Parsimony: the fewest changes, for unordered or ordered states or under a cost matrix."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from phylodsl.core.arrays import Bools, Codes, Floats, Ints, Nodes
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.labelling.matrix import Matrix, in_batches, once_for_data
from phylodsl.core.labelling.parsimony.extremes import ordered_extremes, unordered_extremes
from phylodsl.core.labelling.parsimony.kernels import (
    CHANGES,
    DOUBT,
    PRESENT,
    STAR,
    Scratch,
    hartigan,
    sankoff,
)
from phylodsl.core.labelling.parsimony.many_states import label_columns
from phylodsl.core.labelling.result import Labelling
from phylodsl.core.parallel import parallel_map
from phylodsl.core.tree import Tree

Ordered = bool | Sequence[int] | None
"""None for what the data declare; all the characters or none; or their numbers, from 1."""

MOST_COSTED_STATES = 1000
_MOST_BITS = 31


class Lengths(NamedTuple):
    """A labelling, and for each column its changes and the fewest and most that any tree needs."""

    codes: Codes
    changes: Floats
    fewest: Floats
    most: Floats


def parsimony(
    tree: Tree,
    matrix: Matrix,
    ordered: Ordered = None,
    costs: Sequence[Sequence[float]] | None = None,
) -> Labelling:
    matrix.read_one_state_a_cell()
    rows, data = matrix.rows_of(tree), matrix.data
    if costs is not None and data.states:
        if ordered:
            raise PhyloError("give either ordered or costs, not both", argument="costs")
        if ordered is None and data.columns.ordered is not None and data.columns.ordered.any():
            matrix.remark("the cost matrix replaces the characters' declared types")
        codes, states = matrix.blank_codes(tree, data.sites), np.arange(len(data.states))
        table = _cost_matrix(costs, data)
        if (table != table.T).any():
            matrix.depend_on_root(tree)
        changes = _costed(tree, rows, matrix, np.arange(data.sites), states, table, codes)
        return _labelling(tree, rows, matrix, codes, changes, {}, {})

    lengths, chosen = unordered(tree, rows, matrix), ordered_columns(matrix, ordered)
    if len(chosen):
        _order(tree, rows, matrix, chosen, lengths)
    codes, changes, fewest, most = lengths
    with np.errstate(invalid="ignore"):
        consistency, retention = fewest / changes, (most - changes) / (most - fewest)
    details = {"extra": changes - fewest, "consistency": consistency, "retention": retention}
    score, low, high = map(matrix.total, (changes, fewest, most))
    facts = {"consistency": low / score} if score and low == low else {}
    if high > low:
        facts["retention"] = (high - score) / (high - low)
    return _labelling(tree, rows, matrix, codes, changes, details, facts)


def _labelling(
    tree: Tree, rows: Nodes, matrix: Matrix, codes: Codes, changes: Floats, details: Any, facts: Any
) -> Labelling:
    return matrix.labelling(
        tree,
        rows,
        codes=codes,
        scores=changes,
        bounds=changes,
        criterion="parsimony",
        method="exact",
        details=details,
        facts=facts,
    )


def ordered_columns(matrix: Matrix, ordered: Ordered) -> Ints:
    """The ordered characters, from 0. On a scale of one step, order makes no difference."""
    data = matrix.data
    if isinstance(ordered, Sequence):
        if beyond := [number for number in ordered if number > data.sites]:
            message = f"there is no character {beyond[0]:,}: the data have {data.sites:,}"
            raise PhyloError(message, argument="ordered")
        chosen = np.array(sorted(set(ordered)), np.int64) - 1
    elif ordered is None and data.columns.ordered is not None:
        if len(chosen := np.flatnonzero(data.columns.ordered)):
            declared = plural(len(chosen), "character")
            matrix.remark(f"{declared} ordered, as declared; ordered = false ignores that")
    else:
        chosen = np.arange(data.sites if ordered else 0)
    return chosen if len(chosen) and np.diff(matrix.scale).sum() > 1 else chosen[:0]


def unordered(tree: Tree, rows: Nodes, matrix: Matrix) -> Lengths:
    """A change between any two states counts once."""
    data, states = matrix.data, len(matrix.data.states)
    if not 0 < states <= _MOST_BITS:
        return _many_states(tree, rows, matrix)
    codes, everything = matrix.blank_codes(tree, data.sites), (2 << states) - 1
    masks = [sum(1 << state for state in cell) or everything for cell in matrix.cells]
    found = _by_bits(tree, rows, data.codes, masks, states, codes)
    changes, fewest, most = found[CHANGES], found[PRESENT] - 1, found[STAR]
    if len(unsettled := np.flatnonzero(found[DOUBT])):
        cells = data.codes.take(unsettled, axis=1)
        fewest[unsettled] = unordered_extremes(cells.T, matrix.members)[0]
        codes[:, unsettled[_without_data(cells, data)]] = states
    return Lengths(codes, changes, fewest, most)


def _without_data(cells: Codes, data: Characters) -> Bools:
    return np.asarray(((cells == data.missing) | (cells == data.gap)).all(axis=0))


def _by_bits(
    tree: Tree, rows: Nodes, cells: Codes, masks: list[int], states: int, codes: Codes
) -> Floats:
    """Fill `codes`, and return what `hartigan` finds."""
    sites, bits = cells.shape[1], np.array(masks, np.min_scalar_type((2 << states) - 1))
    found, cells = np.zeros((4, sites), np.int32), np.require(cells, requirements=["C", "W"])
    step = min(max(2**21 // tree.nodes, 128), 2048)

    def work(low: int) -> None:
        high = min(low + step, sites)
        scratch = Scratch.of(tree.nodes, states, high - low, bits)
        hartigan(tree.parents, rows, cells, bits, states, low, high, codes, found, scratch)

    parallel_map(work, range(0, sites, step))
    return found.astype(np.float64)


def _many_states(tree: Tree, rows: Nodes, matrix: Matrix) -> Lengths:
    data, members = matrix.data, matrix.members
    codes = matrix.blank_codes(tree, data.sites)

    def work(part: slice) -> Floats:
        columns = np.ascontiguousarray(data.codes.T[part])
        labels = np.full((len(columns), tree.nodes), len(data.states), codes.dtype)
        changes = label_columns(tree.parents, rows, columns, *members, labels)
        codes[:, part] = labels.T
        return changes

    changes = np.concatenate(in_batches(work, data.sites, tree))
    return Lengths(codes, changes, *_all_extremes(matrix).copy())


@once_for_data
def _all_extremes(matrix: Matrix) -> Floats:
    return unordered_extremes(matrix.data.codes.T, matrix.members)


def _order(tree: Tree, rows: Nodes, matrix: Matrix, chosen: Ints, lengths: Lengths) -> None:
    """Replace the chosen columns' entries. Only states that occur can be of use on a scale."""
    data, scale, skipping = matrix.data, matrix.scale, matrix.skipping(chosen)
    used = np.zeros(len(matrix.cells), np.bool_)
    used[data.codes.take(chosen, axis=1) if len(data.states) > 8 else slice(None)] = True
    states = np.array(sorted({s for code in np.flatnonzero(used) for s in matrix.cells[code]}))
    if len(states) > MOST_COSTED_STATES:
        message = f"ordered characters may have at most {MOST_COSTED_STATES:,} states in all"
        raise PhyloError(f"{message}, not {len(states):,}", argument="ordered")
    if len(states) < 2:
        return
    if len(hard := chosen[skipping]):
        steps = np.abs(scale[states, None] - scale[states]).astype(np.float64)
        lengths.changes[hard] = _costed(tree, rows, matrix, hard, states, steps, lengths.codes)
        lengths.fewest[hard], lengths.most[hard] = ordered_extremes(data, hard, states, scale)

    # Otherwise each step of the scale is a binary character, and their labellings are nested.
    easy = chosen[~skipping & (lengths.codes[0, chosen] < len(data.states))]
    cells, totals = data.codes.take(easy, axis=1), np.zeros((3, len(easy)))
    above = matrix.blank_codes(tree, len(easy))
    labels = np.full_like(above, states[0])
    for low, high in pairwise(states.tolist()):
        masks = [(c[0] <= low) + 2 * (c[-1] > low) if c else 3 for c in matrix.cells]
        found = _by_bits(tree, rows, cells, masks, 2, above)
        step = scale[high] - scale[low]
        totals += step * np.array([found[CHANGES], found[PRESENT] > 1, found[STAR]])
        labels += above * (high - low)
    lengths.changes[easy], lengths.fewest[easy], lengths.most[easy] = totals
    lengths.codes[:, easy if len(easy) < data.sites else slice(None)] = labels


def _costed(
    tree: Tree, rows: Nodes, matrix: Matrix, chosen: Ints, states: Ints, costs: Floats, codes: Codes
) -> Floats:
    """Label the chosen columns of `codes` with the given states, and return their costs."""
    data, permitted = matrix.data, np.ascontiguousarray(matrix.data.permitted[:, states])
    step = min(max(2**19 // (tree.nodes * len(states)), 8), 256)

    def work(low: int) -> Floats:
        columns = chosen[low : low + step]
        cells, labels = data.codes.take(columns, axis=1), matrix.blank_codes(tree, len(columns))
        values = sankoff(tree.parents, rows, cells, permitted, costs, labels)
        if len(states) < len(data.states):
            labels = states.astype(codes.dtype)[labels]
        labels[:, _without_data(cells, data)] = len(data.states)
        whole = columns[-1] - columns[0] < len(columns)
        codes[:, slice(columns[0], columns[-1] + 1) if whole else columns] = labels
        return values

    return np.concatenate(parallel_map(work, range(0, len(chosen), step)))


def _cost_matrix(costs: Sequence[Sequence[float]], data: Characters) -> Floats:
    count, order = len(data.states), f"in the order {listing(data.states, 12)}"
    if len(costs) != count or any(len(row) != count for row in costs):
        message = f"costs must have {count} rows of {count} numbers"
        raise PhyloError(message, f"give a row and a column for each state, {order}", "costs")
    table = np.array(costs, np.float64)
    if table.diagonal().any():
        raise PhyloError("keeping a state must cost 0", "put zeros on the diagonal", "costs")
    return table
