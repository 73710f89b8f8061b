import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from phylodsl.core.learning.earlier.farach_kannan import fit_tree
from phylodsl.core.learning.earlier.harmonic_triplets import harmonic_triplets
from phylodsl.core.learning.earlier.neighbour_joining import neighbour_joining
from phylodsl.core.learning.earlier.short_quartets import short_quartets
from phylodsl.core.tree import unrooted_tree
from tests.shared import awkward_tree, caterpillar
from tests.theory.helpers import splits

seeds = st.integers(0, 2**32)

METHODS = {
    "nj": neighbour_joining,
    "farach_kannan": lambda distances: fit_tree(distances).parents,
    "short_quartets": lambda distances: short_quartets(distances)[0],
    "harmonic_triplets": lambda distances: harmonic_triplets(np.exp(distances)),
}


def on_paths(parents, leaves):
    """`on_paths[x, y, node]`: whether the edge above a node lies between two leaves."""
    above = np.zeros((len(leaves), len(parents)), bool)
    for row, node in enumerate(leaves):
        while parents[node] >= 0:
            above[row, node], node = True, parents[node]
    return above[:, None] ^ above


def splits_of(parents, taxa):
    return splits(unrooted_tree(parents, taxa))


def noise(count, size, rng):
    upper = np.triu(rng.uniform(-size, size, (count, count)), 1)
    return upper + upper.T


@pytest.mark.parametrize("method", METHODS)
@given(seeds, st.integers(4, 40), st.booleans())
def test_nearly_additive_distances_give_the_tree(method, seed, leaves, deep):
    rng = np.random.default_rng(seed)
    tree = caterpillar(leaves) if deep else awkward_tree(leaves, rng, 0, 0)
    lengths = 0.05 + rng.exponential(0.2, tree.nodes)
    distances = on_paths(tree.parents, tree.leaves) @ lengths + noise(leaves, 0.005, rng)
    assert splits_of(METHODS[method](distances), tree.taxa) == splits(tree)


@given(seeds, st.integers(4, 150))
def test_neighbour_joining_equals_the_textbooks(seed, leaves):
    distances = 1 + noise(leaves, 0.9, np.random.default_rng(seed))
    np.fill_diagonal(distances, 0)
    d, nodes, parents = distances, list(range(leaves)), np.full(2 * leaves - 2, 2 * leaves - 3)
    for node in range(leaves, 2 * leaves - 3):
        q = (len(d) - 2) * d - d.sum(0) - d.sum(1)[:, None] + np.diag([np.inf] * len(d))
        i, j = divmod(q.argmin(), len(d))
        rest = [k for k in range(len(d)) if k not in (i, j)]
        joined = (d[i, rest] + d[j, rest] - d[i, j]) / 2
        d = np.block([[d[np.ix_(rest, rest)], joined[:, None]], [joined, 0]])
        parents[[nodes[i], nodes[j]]] = node
        nodes = [*(nodes[k] for k in rest), node]
    parents[-1] = -1
    taxa = [f"t{leaf}" for leaf in range(leaves)]
    assert splits_of(neighbour_joining(distances), taxa) == splits_of(parents, taxa)


def every_tree(leaves):
    trees = [{0: leaves, 1: leaves, 2: leaves, leaves: -1}]
    for leaf in range(3, leaves):
        new = leaves + leaf - 2
        trees = [
            {**tree, new: tree[edge], edge: new, leaf: new}
            for tree in trees
            for edge in tree
            if tree[edge] >= 0
        ]
    return [[tree[node] for node in sorted(tree)] for tree in trees]


def least_error(distances, parents):
    pairs = tuple(np.transpose(list(itertools.combinations(range(len(distances)), 2))))
    paths, wanted = on_paths(parents, range(len(distances)))[pairs] * 1.0, distances[pairs]
    slack = -np.ones((len(wanted), 1))
    rows = np.block([[paths, slack], [-paths, slack]])
    return linprog([0] * len(parents) + [1], rows, np.concatenate([wanted, -wanted])).fun


@settings(max_examples=60)
@given(seeds, st.integers(3, 5), st.sampled_from([0.05, 0.3, 0.99]))
def test_the_tree_fit_is_within_three_times_the_optimum(seed, leaves, size):
    distances = 1 + noise(leaves, size, np.random.default_rng(seed))
    np.fill_diagonal(distances, 0)
    fit = fit_tree(distances.copy())
    error = np.abs(on_paths(fit.parents, range(leaves)) @ fit.lengths - distances).max()
    assert error == pytest.approx(fit.error)
    assert error <= 3 * min(least_error(distances, tree) for tree in every_tree(leaves)) + 1e-9


def test_short_quartets_says_whether_one_width_suffices():
    rng = np.random.default_rng(1)
    tree = caterpillar(30)
    distances = on_paths(tree.parents, tree.leaves) @ np.full(tree.nodes, 0.1)
    # Only the long distances are spoilt, and short quartets never need those.
    spoilt = distances + (distances > 1.5) * np.abs(noise(30, 3, rng))
    parents, width = short_quartets(spoilt)
    assert splits_of(parents, tree.taxa) == splits(tree)
    assert 0.4 <= width < 1.5
    assert short_quartets(1 + noise(30, 0.5, rng))[1] is None
