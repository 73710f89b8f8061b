"""The likelihood of data under a model, given that some columns could not have been seen."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from phylodsl.core.arrays import Codes, Floats, Nodes
from phylodsl.core.characters import Characters, kind_of_states
from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.met.matching import (
    as_modelled,
    edge_matrices,
    leaf_rows,
    permitted_states,
    places_of_states,
)
from phylodsl.core.met.model import Met
from phylodsl.core.met.transformations import without_identities
from phylodsl.core.met.unobserved import absent_state, describe, set_aside
from phylodsl.core.notes import note
from phylodsl.core.parallel import parallel_map

_WORK_A_TASK, _MOST_BLOCKS = 1 << 23, 64
_CELLS_A_CHUNK = 1 << 25


def log_likelihood(met: Met, data: Characters) -> float:
    """The sum over the columns, each times its weight if the data declare weights."""
    data = as_modelled(met, data)
    each, weights = site_log_likelihoods(met, data), data.columns.weights
    return float(
        each.sum() if weights is None else (each[weights > 0] * weights[weights > 0]).sum()
    )


def site_log_likelihoods(met: Met, data: Characters) -> Floats:
    """Each column's log likelihood under the model's condition; 0 if that sets the column aside."""
    data = as_modelled(met, data)
    rows, permitted = leaf_rows(met, data.taxa), permitted_states(met, data)
    each = pattern_logs(met, rows, data.codes, permitted)
    if met.unobserved == "none":
        return each
    with np.errstate(divide="ignore", invalid="ignore"):
        seen = np.log(-np.expm1(np.minimum(_unseen_logs(met, rows, data), 0)))
        each = np.where(each == -np.inf, each, np.minimum(each - seen, 0))
    each[set_aside(data, met.unobserved)] = 0
    return each


def _unseen_logs(met: Met, rows: Nodes, data: Characters) -> Floats:
    """For each column, the log chance that its definite cells make one that is never recorded."""
    count = len(met.states)
    states = [absent_state(met.states)] if met.unobserved == "absent" else range(count)
    tables = [np.stack([np.eye(count)[state], np.ones(count)]) for state in states]

    def of_masks(masks: Codes) -> Floats:
        return log_sum([pattern_logs(met, rows, masks, table) for table in tables])

    if data.codes.max(initial=0) < data.missing:
        return of_masks(np.zeros((len(data.taxa), 1), np.uint8))
    step = max(256, _CELLS_A_CHUNK // len(data.taxa))
    parts = []
    for start in range(0, data.sites, step):
        masks = (data.codes[:, start : start + step] >= data.missing).view(np.uint8)
        # The columns of one meaning lack the same taxa, so runs of equal masks are computed once.
        fresh = np.append(True, (masks[:, 1:] != masks[:, :-1]).any(axis=0))
        parts.append(
            of_masks(masks if fresh.all() else masks.compress(fresh, 1))[fresh.cumsum() - 1]
        )
    return np.concatenate(parts)


def pattern_logs(met: Met, rows: Nodes, codes: Codes, permitted: Floats) -> Floats:
    """The unconditioned log chance of each column, where `rows[node]` is a leaf's row of codes."""
    return log_sum(class_logs(met, rows, codes, permitted))


def log_sum(logs: Sequence[Floats]) -> Floats:
    """The logarithm of the sum of the exponentials."""
    if len(logs) == 1:
        return logs[0]
    top = np.maximum(reduce(np.maximum, logs), -1e300)
    with np.errstate(divide="ignore"):
        total: Floats = top + np.log(sum(np.exp(each - top) for each in logs))
    return total


def class_logs(met: Met, rows: Nodes, codes: Codes, permitted: Floats) -> list[Floats]:
    """For each class, the log chance that a column is of that class and has its cells."""
    from phylodsl.core.met.likelihood_kernels import prune_sites
    from phylodsl.core.met.traversal import traversal

    met, kept = without_identities(met)
    rows, walk, codes = rows[kept], traversal(met.tree), np.ascontiguousarray(codes)
    sites, count, depth = codes.shape[1], len(met.states), int(walk.slots.max()) + 1
    block = min(max(sites, 1), 512 if count <= 4 else 128)
    step = block * min(max(_WORK_A_TASK // (block * met.tree.nodes * count**2), 1), _MOST_BLOCKS)

    def of_class(which: int, weight: float) -> Floats:
        matrices = edge_matrices(met, which)
        floors = matrices.reshape(len(matrices), -1).min(axis=1).clip(1e-30)
        leaves = met.tree.leaves[np.argsort(rows[met.tree.leaves])]
        tips = (matrices[leaves].reshape(-1, count) @ permitted.T).reshape(len(leaves), count, -1)
        logs = np.full(sites, math.log(weight) if weight > 0 else -math.inf)

        def task(start: int) -> None:
            values, stashed = np.zeros((2, depth + 1, count, block))
            part = logs[start : start + step]
            chances = np.empty(len(part))
            work = values, stashed, np.zeros((2, depth)), chances, part
            prune_sites(*walk, rows, matrices, floors, tips, codes, start, *work)
            with np.errstate(divide="ignore"):
                part += np.log(chances, out=chances)

        parallel_map(task, range(0, sites, step))
        return logs

    return [of_class(which, weight) for which, weight in enumerate(met.weights.tolist())]


def probability(met: Met, pattern: str | Sequence[str]) -> float:
    """The chance of one state for each leaf, in the tree's leaf order; ? and - are any state."""
    if len(pattern) != len(met.taxa):
        raise PhyloError(
            f"the pattern has {plural(len(pattern), 'state')}, "
            f"but the model has {plural(len(met.taxa), 'leaf', 'leaves')}",
            f"give a state for each of {listing(met.taxa)}; longer labels go in a list",
            "pattern",
        )
    count = len(met.states)
    code = {"?": count, "-": count} | places_of_states(met.states)
    if kind_of_states(met.states) == "dna":
        pattern = [state.upper() for state in pattern]
    if strangers := sorted(set(pattern) - set(code)):
        raise PhyloError(
            f"the model has no state {listing(strangers)}",
            f"choose from {listing(met.states)}, or ? for any",
            "pattern",
        )
    codes = np.array([[code[state]] for state in pattern], np.min_scalar_type(count))
    permitted = np.vstack([np.eye(count), np.ones(count)])
    return float(np.exp(pattern_logs(met, leaf_rows(met, met.taxa), codes, permitted)[0]))


def announced(met: Met, data: Characters) -> Characters:
    """The columns that the model is applied to, with a note on each decision about them."""
    modelled = as_modelled(met, data)
    leaf_rows(met, data.taxa)
    if modelled is not data:
        note(f"applied the two-state model to the {modelled.sites:,} presence columns of the data")
    if met.unobserved != "none":
        note(describe(modelled, met.unobserved))
    if modelled.columns.weights is not None and (modelled.columns.weights != 1).any():
        note("applied the column weights that the data declare")
    if any(cell.polymorphic for cell in modelled.sets):
        note("read each polymorphic cell as one of its states")
    return modelled
