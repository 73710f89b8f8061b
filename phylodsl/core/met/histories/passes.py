"""One pass up the tree and one down, which give the chance of every state and every change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, listing
from phylodsl.core.met.likelihood import class_logs, log_sum
from phylodsl.core.met.matching import as_modelled, edge_matrices, leaf_rows, permitted_states
from phylodsl.core.met.model import Met
from phylodsl.core.met.transformations import without_identities
from phylodsl.core.met.unobserved import set_aside
from phylodsl.core.parallel import parallel_map
from phylodsl.core.trees.rooting import merged_into

_ENTRIES_A_BLOCK = 1 << 19
_BLOCKS_A_TASK = 8
_WIDE = 4
"""A node with more children than this is guarded against underflow."""


class Events(NamedTuple):
    """Expected numbers of edges, or of columns, whose two ends differ."""

    gains: Floats
    losses: Floats
    changes: Floats


class History(NamedTuple):
    """The kinds of event are those of `Events`, and the columns are the observed ones."""

    by_edge: Floats
    """`by_edge[kind, node]`, summed over the columns with their weights."""
    by_column: Floats
    states: Floats
    """`states[state, i, column]`: the chances at the ith of the nodes that were asked for."""


Watcher = Callable[[Ints, Ints, Floats], None]
"""Is shown some nodes and columns, and `events[node, kind, column]`; blocks come in any order."""


def observed_columns(met: Met, data: Characters) -> Ints:
    """The columns that are neither set aside nor excluded by a weight of 0."""
    return np.flatnonzero(~set_aside(data, met.unobserved) & (_weights(data) > 0))


def present_state(met: Met) -> int:
    """The state whose arrival is a gain: 1, else the last."""
    return met.states.index("1") if "1" in met.states else len(met.states) - 1


def edge_events(met: Met, data: Characters, present: int | None = None) -> Events:
    """Each edge's events, summed over the observed columns with their weights."""
    return Events(*history(met, as_modelled(met, data), present).by_edge)


def history(
    met: Met,
    data: Characters,
    present: int | None = None,
    nodes: Ints | None = None,
    watcher: Watcher | None = None,
) -> History:
    """One pass up the tree and one down, for each class and each block of observed columns."""
    passes = _Passes(met, data, present, np.zeros(0, int) if nodes is None else nodes, watcher)
    starts = range(0, len(passes.columns), passes.width)
    tasks = [starts[at : at + _BLOCKS_A_TASK] for at in range(0, len(starts), _BLOCKS_A_TASK)]
    by_edge = np.zeros((3, met.tree.nodes))
    by_edge[:, passes.kept] = sum(parallel_map(passes.run, tasks))
    return History(by_edge, passes.by_column, passes.states)


class _Passes:
    """What the kernels need, and the results for each column, which every block fills in."""

    def __init__(
        self, met: Met, data: Characters, present: int | None, nodes: Ints, watcher: Watcher | None
    ) -> None:
        rows, permitted = leaf_rows(met, data.taxa), permitted_states(met, data)
        logs = class_logs(met, rows, data.codes, permitted)
        self.columns, shares = _class_shares(met, data, logs)
        self.codes, self.permitted = data.codes, np.ascontiguousarray(permitted.T)
        self.weights = _weights(data)
        self.present = present_state(met) if present is None else present
        solid, self.kept = without_identities(met)
        self.asked, self.watcher = merged_into(met.tree, ~self.kept)[nodes], watcher

        wide = solid.tree.degrees > _WIDE
        self.stashes = np.where(wide, wide.cumsum() - 1, -1).astype(np.int32)
        self.parents, self.rows = solid.tree.parents, rows[self.kept]
        count, self.classes = len(met.states), []
        for which, share in enumerate(shares):
            matrices = edge_matrices(solid, which)
            arrivals = np.ascontiguousarray(matrices.swapaxes(1, 2) * (1 - np.eye(count)))
            self.classes.append((matrices, arrivals, share))

        # Blocks are narrow enough for the cache if they can be, and never outgrow 256 MB.
        self.entries = solid.tree.nodes * count
        fitting = 64 * min(max(_ENTRIES_A_BLOCK // (64 * self.entries), 1), 4)
        self.width = max(1, min(fitting, (1 << 25) // self.entries))
        self.by_column = np.zeros((3, len(self.columns)))
        self.states = np.zeros((count, len(nodes), len(self.columns)))

    def run(self, starts: range) -> Floats:
        """Fill in the blocks that start here, and return their sums for each edge."""
        memory, by_edge = np.empty(self.entries * self.width), np.zeros((3, len(self.parents)))
        for start in starts:
            self._block(slice(start, start + self.width), memory, by_edge)
        return by_edge

    def _block(self, part: slice, memory: Floats, by_edge: Floats) -> None:
        from phylodsl.core.met.histories.kernels import gather, scatter

        chosen, count = self.columns[part], len(self.permitted)
        codes, sites = self.codes.take(chosen, axis=1), len(chosen)
        below = memory[: self.entries * sites].reshape(-1, count, sites)
        work, by_site = np.empty((3, max(count, 3), sites)), np.zeros((3, sites))
        by_both = np.zeros((len(below) if self.watcher else 0, 3, sites))
        for matrices, arrivals, share in self.classes:
            logs = np.zeros((self.stashes.max() + 1, count, sites))
            walk = self.parents, self.stashes, self.rows
            gather(*walk, matrices, self.permitted, codes, below, logs, work[0, :count])
            given = self.present, share[chosen], self.weights[chosen]
            scatter(
                self.parents, matrices, arrivals, *given, below, work, by_edge, by_site, by_both
            )
            self.states[:, :, part] += below[self.asked].swapaxes(0, 1)
        self.by_column[:, part] = by_site
        if self.watcher:
            self.watcher(np.flatnonzero(self.kept), chosen, by_both)


def _weights(data: Characters) -> Floats:
    return np.ones(data.sites) if data.columns.weights is None else data.columns.weights + 0.0


def _class_shares(met: Met, data: Characters, logs: list[Floats]) -> tuple[Ints, list[Floats]]:
    """The observed columns, and each class's chance for every column."""
    columns, total = observed_columns(met, data), log_sum(logs)
    if len(impossible := columns[total[columns] == -np.inf]):
        raise PhyloError(
            f"the model gives no chance to column {listing(map(data.column_name, impossible))}, "
            "so it has no history",
            "smooth(met, 1e-6) leaves no column impossible",
        )
    return columns, [np.exp(each - np.maximum(total, -1e300)) for each in logs]
