"""Labelling a topology with transition matrices, by triples of leaves (Section 2.5)."""

from dataclasses import dataclass

import numpy as np

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.learning.moments.base import Moments, distribution, ratio
from phylodsl.core.learning.moments.relations import Relations
from phylodsl.core.learning.pac.branches import Branches
from phylodsl.core.learning.pac.triples import divide_paths, solve_triples
from phylodsl.core.met.model import Met
from phylodsl.core.tree import Tree

_BATCH_CELLS = 2**20


def label(tree: Tree, relations: Relations, c: float, reach: int = 2) -> Met:
    """The model on `tree`, of any shape. An edge that no link of strength `c` crosses is cut.

    The two outer leaves of each triple are pooled over `reach` nodes of their branches.
    """
    moments, branches = relations.moments, Branches(tree, relations, c)
    states, rows = len(moments.states), branches.rows
    # The root counts as the lower end of a cut edge, whose rows both hold its distribution.
    matrices = np.eye(states)[None].repeat(tree.nodes, 0)
    matrices[branches.cut] = 1 / states
    alone = branches.cut & (rows >= 0)
    matrices[alone] = moments.frequencies[rows[alone], None]
    _label_pairs(matrices, branches, moments)
    if branches.counts.max() > 2:
        _Triples(moments, branches, _bad_leaves(relations, c), reach).label(matrices)
    root = matrices[0, 0].copy()
    matrices[0] = np.eye(states)
    return Met.plain(tree, moments.states, root, matrices)


def _label_pairs(matrices: Floats, branches: Branches, moments: Moments) -> None:
    """The node between two leaves that are related only to each other copies the first."""
    tops = (branches.counts == 2).nonzero()[0]
    if len(tops):
        ends = branches.strongest[tops, :2] // 2
        x, y = branches.rows[ends].T
        joint = moments.triples(np.stack([x, y, y], 1)).sum(3)
        matrices[tops] = moments.frequencies[x, None]
        matrices[ends[:, 1]] = ratio(joint, joint.sum(2)[:, :, None], moments.frequencies[y, None])


def _bad_leaves(relations: Relations, c: float) -> Bools:
    """The two-state leaves whose edges mostly flip, where inner edges and most leaves do not."""
    moments, (order, partners, _) = relations.moments, relations.links
    if len(moments.states) > 2:
        return np.zeros(len(order), np.bool_)
    tables = moments.triples(np.array([order, partners, partners]).T)
    opposed = tables[:, 0, 0, 0] * tables[:, 1, 1, 1] < tables[:, 0, 1, 1] * tables[:, 1, 0, 0]
    if not opposed.any():
        return opposed
    marks = [False] * len(order)
    for leaf, partner, flips in np.stack([order, partners, opposed], 1).tolist():
        marks[leaf] = marks[partner] != flips
    bad, sets = np.array(marks), np.cumsum(relations.links.strengths < c)
    bad[order] ^= (2 * np.bincount(sets, bad[order]) > np.bincount(sets))[sets]
    return bad


@dataclass
class _Triples:
    moments: Moments
    branches: Branches
    bad: Bools
    reach: int

    def label(self, matrices: Floats) -> None:
        """Set the matrix of every edge at a node with three branches or more."""
        branches, rows = self.branches, self.branches.rows
        tops = (branches.cut & (branches.counts > 2)).nonzero()[0]
        origins = branches.origins[::2]
        edges = ((origins >= 0) & (branches.counts[origins] > 2)).nonzero()[0]
        leaves, inner = edges[rows[edges] >= 0], edges[rows[edges] < 0]
        # An inner edge is the path from its upper end to a leaf, less the path from its lower.
        ends, weights = branches.pool(2 * inner, 1)
        anyway, onward = branches.strongest[tops, 0], branches.onward[2 * inner]
        meeting, paths = self._solve(
            np.concatenate([anyway, 2 * leaves, 2 * inner.repeat(2), onward], None),
            np.concatenate([branches.nearest[anyway], rows[leaves], ends, ends], None),
        )
        direct, through = paths[len(tops) :][: len(leaves)], paths[len(tops) + len(leaves) :]
        matrices[tops] = meeting[: len(tops), None]
        matrices[leaves] = np.where(self.bad[rows[leaves], None, None], direct[:, :, ::-1], direct)
        through = through.reshape(2, -1, 2, *paths.shape[1:]) * weights[:, :, None, None]
        matrices[inner] = divide_paths(*through.sum(2))

    def _solve(self, directions: Ints, targets: Ints) -> tuple[Floats, Floats]:
        """The node where each direction starts, and its path to a leaf that lies that way."""
        step = max(1, _BATCH_CELLS // (4**self.reach * len(self.moments.states) ** 3))
        solved = [
            solve_triples(self._tables(directions[at : at + step], targets[at : at + step]))
            for at in range(0, len(directions), step)
        ]
        meeting, paths = (np.concatenate(parts) for parts in zip(*solved, strict=True))
        return meeting, paths

    def _tables(self, directions: Ints, targets: Ints) -> Floats:
        """The pooled table of each triple, with the states of bad leaves swapped."""
        one, other = self.branches.others[directions].T
        x, x_weights = self.branches.pool(one, self.reach)
        z, z_weights = self.branches.pool(other, self.reach)
        count = len(self.bad)
        keys = (x[:, :, None] * count + z[:, None]) * count + targets[:, None, None]
        distinct, inverse = np.unique(keys.ravel(), return_inverse=True)
        triples = np.array(np.unravel_index(distinct, (count,) * 3))
        tables = self.moments.triples(triples.T)
        for axis, swapped in enumerate(self.bad[triples] if self.bad.any() else (), 1):
            tables[swapped] = np.flip(tables[swapped], axis)
        weights = (x_weights[:, :, None] * z_weights[:, None]).reshape(len(directions), 1, -1)
        pooled = weights @ tables.take(inverse, 0).reshape(len(directions), weights.shape[2], -1)
        return distribution(pooled[:, 0]).reshape(-1, *tables.shape[1:])
