import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylodsl
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.moments.exact import ExactMoments
from phylodsl.core.learning.moments.relations import relate
from phylodsl.core.learning.pac.bounds import depth
from phylodsl.core.met.transformations import cut
from phylodsl.core.met.weights import edge_weights
from tests.shared import awkward_tree, caterpillar, tree_of
from tests.theory.helpers import awkward_met, sides, two_state_met, variation

seeds = st.integers(0, 2**32)
QUARTET = tree_of([-1, 0, 0, 1, 1, 2, 2])


@pytest.mark.parametrize(
    ("arguments", "sites"),
    [((4, 0.5, 0.1), 6.7e42), ((10, 0.1, 0.05), 7.6e60), ((100, 0.1, 0.05), 1.1e85)],
)
def test_sample_size(arguments, sites):
    assert phylodsl.sample_size(*arguments) == pytest.approx(sites, rel=0.05)


def test_a_sample_size_beyond_floats_is_infinite():
    assert phylodsl.sample_size(10, 1e-40, 0.1) == phylodsl.sample_size(9, 1e-300, 0.1) == math.inf


def test_topology_bounds_of_a_quartet():
    met = two_state_met(QUARTET, [(0.1, 0.1)] * 7, 0.5)
    # Leaf edges weigh 0.4; the two edges at the root are one, of weight 0.64.
    error = (0.4**4 / 2) ** 3 * 0.18 / 128
    assert phylodsl.topology_sample_size(met, 0.1) == pytest.approx(8 * math.log(640) / error**2)
    assert phylodsl.topology_lower_bound(met) == pytest.approx(1 / (16 * 0.16 * 0.64))


def test_no_sample_finds_a_cut_or_an_identity():
    flips = np.full((7, 2), 0.1)
    flips[1] = 0.3, 0.7
    assert phylodsl.topology_lower_bound(two_state_met(QUARTET, flips, 0.5)) == math.inf
    assert phylodsl.topology_sample_size(two_state_met(QUARTET, flips, 0.5)) > 1e300
    flips[[1, 4]] = 0
    assert phylodsl.topology_sample_size(two_state_met(QUARTET, flips, 0.5)) == math.inf


@given(seeds, st.integers(4, 25))
def test_depth_equals_a_search_from_every_edge(seed, leaves):
    tree = awkward_tree(leaves, np.random.default_rng(seed), chains=0)
    around = [
        [*below, up][: len(below) + (up >= 0)]
        for below, up in zip(tree.children, tree.parents, strict=True)
    ]

    def nearest(node, origin):
        return 1 + min((nearest(on, node) for on in around[node] if on != origin), default=0)

    inner = [(u, v) for u in range(tree.nodes) for v in around[u] if tree.degrees[[u, v]].all()]
    ways = [nearest(on, u) for u, v in inner for on in around[u] if on != v]
    assert depth(tree) == max(ways, default=1)


@given(seeds, st.integers(4, 25))
def test_the_upper_bounds_threshold_relates_all_the_leaves(seed, leaves):
    rng = np.random.default_rng(seed)
    tree = awkward_tree(leaves, rng, chains=0)
    met = two_state_met(tree, rng.uniform(0.2, 0.3, (tree.nodes, 2)), 0.5)
    moments = ExactMoments(met)
    weakest_link = relate(moments, moments.covariances()).links.strengths[1:].min()
    assert weakest_link >= edge_weights(met)[1:].min() ** (2 * depth(tree) + 2)
    assert phylodsl.topology_lower_bound(met) < phylodsl.topology_sample_size(met)


@given(seeds, st.integers(4, 7))
def test_below_the_lower_bound_some_edge_might_be_cut(seed, leaves):
    met = awkward_met(leaves, np.random.default_rng(seed), ["weak"])
    # An edge above all the leaves parts none of them.
    edges = np.flatnonzero([bool(side) for side in sides(met.tree)])
    closest = min(variation(met, cut(met, np.arange(met.tree.nodes) == edge)) for edge in edges)
    assert closest <= 1 / phylodsl.topology_lower_bound(met) + 1e-14


def test_bounds_refuse_other_models():
    with pytest.raises(PhyloError, match="two states"):
        phylodsl.topology_sample_size(phylodsl.random_met(caterpillar(5), states=4, seed=0))
