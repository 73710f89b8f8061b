"""Each transformation has the property that the thesis proves, by enumeration of all histories."""

from itertools import combinations

import numpy as np
import pytest

import phylodsl as p
from phylodsl.core.errors import PhyloError
from phylodsl.core.met.transformations import hang
from phylodsl.core.trees.clades import ancestor, taxa_below
from phylodsl.formats.newick import tree_from_text as newick
from tests.model import naive
from tests.model.naive import distribution

seeds = pytest.mark.parametrize("seed", range(40))


def plain(seed):
    return naive.awkward_met(np.random.default_rng(seed), 2 + seed % 5)


def general(seed):
    states = 2 + seed % 2
    return naive.awkward_met(np.random.default_rng(seed), 7 - states, states, 1 + seed % 3 // 2)


def distance(a, b):
    return np.abs(distribution(a) - distribution(b)).sum()


def covariance(met, x, y):
    return np.linalg.det(distribution(met, [x, y]))


def clades(met):
    """The taxa below each edge that can be named by them."""
    found = {tuple(taxa_below(met.tree, node)) for node in range(met.tree.nodes)}
    return [list(clade) for clade in sorted(found) if len(clade) < len(met.taxa)]


@seeds
def test_rerooting_keeps_the_distribution(seed):
    met = general(seed)
    moved = [p.reroot(met, clade) for clade in clades(met)]
    moved += [hang(met, int(node)) for node in np.flatnonzero(met.tree.degrees > 1)]
    for each in moved:
        assert distance(met, each) < 1e-11
        np.testing.assert_allclose(each.matrices.sum(axis=3), 1)


def test_rerooting_a_reversible_model_halves_the_edge():
    tree = newick("(A:0.4,B:0.1,(C:0.1,D:0.2):0.3);")
    rerooted, rebuilt = p.reroot(p.jukes_cantor(tree), "C"), p.jukes_cantor(p.reroot(tree, "C"))
    np.testing.assert_allclose(rerooted.matrices, rebuilt.matrices, atol=1e-12)


@seeds
def test_the_good_labelling_keeps_the_distribution(seed):
    met = general(seed)
    good = p.good_labelling(met)
    assert distance(met, good) < 1e-12
    inner = good.matrices[:, good.tree.degrees > 0]
    assert (np.einsum("cnss->cn", inner) >= 1 - 1e-12).all()


@seeds
def test_weights_multiply_to_the_covariance(seed):
    met = plain(seed)
    weights = [None, *p.edge_weights(met)["weight"]]
    for pair in combinations(met.taxa, 2):
        top, along = ancestor(met.tree, pair), 1.0
        for taxon in pair:
            node = ancestor(met.tree, taxon)
            while node != top:
                along, node = along * weights[node], met.tree.parents[node]
        assert along == pytest.approx(abs(covariance(met, *pair)), abs=1e-12)


@seeds
def test_contracting_edges_of_weight_one_keeps_the_distribution(seed):
    met = naive.awkward_met(np.random.default_rng(seed), 6, odd=0.6)
    weights = np.array(p.edge_weights(met)["weight"])[met.tree.degrees[1:] > 0]
    contracted = p.contract(met, d=0)
    assert met.tree.nodes - contracted.tree.nodes == (weights > 1 - 1e-12).sum()
    assert distance(met, contracted) < 1e-9
    assert met.tree.nodes - p.contract(met, d=0.3).tree.nodes == (weights >= 0.7).sum()


@seeds
def test_contracting_an_edge_costs_at_most_twice_its_changes(seed):
    met = p.good_labelling(general(seed))
    for clade in clades(met):
        if len(clade) > 1:
            contracted = p.contract(met, clade)
            assert contracted.tree.nodes == met.tree.nodes - 1
            change = met.measured_tree.lengths[ancestor(met.tree, clade)]
            assert distance(met, contracted) <= 2 * change + 1e-12


@seeds
def test_a_cut_gives_the_product_of_the_marginals_within_lemma_2_49(seed):
    met = plain(seed)
    for clade in clades(met):
        rest = [taxon for taxon in met.taxa if taxon not in clade]
        severed, bound = p.cut(met, clade), p.cut_bound(met, clade)
        expected = np.multiply.outer(distribution(met, clade), distribution(met, rest))
        np.testing.assert_allclose(distribution(severed, clade + rest), expected, atol=1e-12)
        pairs = sum(abs(covariance(met, x, y)) for x in clade for y in rest)
        assert bound == pytest.approx(4 * pairs, abs=1e-12)
        assert distance(met, severed) <= bound + 1e-12


@seeds
def test_marginals_and_their_product(seed):
    met = naive.awkward_met(np.random.default_rng(seed), 5, classes=1 + seed % 3)
    taxa = np.random.default_rng(seed).permutation(met.taxa).tolist()
    parts = [taxa[: 1 + seed % 4], taxa[1 + seed % 4 :]]
    marginals = [p.marginal(met, part) for part in parts]
    tables = [distribution(met, part) for part in parts]
    np.testing.assert_allclose(distribution(marginals[1], parts[1]), tables[1], atol=1e-12)
    joined = distribution(p.product(marginals), taxa)
    np.testing.assert_allclose(joined, np.multiply.outer(*tables), atol=1e-12)


@seeds
@pytest.mark.parametrize("xi", [1e-3, 0.1])
def test_both_smoothings_leave_no_pattern_impossible(seed, xi):
    met = general(seed) if seed else p.marginal(p.product_mixture([1], [[0, 1]]), ["t1"])
    n, k = len(met.taxa), len(met.states)
    clamped, mixed = p.smooth(met, xi), p.mix_uniform(met, xi)
    assert distribution(clamped).min() >= xi**n * (1 - 1e-9)
    assert distribution(clamped).sum() == pytest.approx(1)
    assert distance(met, clamped) <= 2 * n * (k - 1) * xi + 1e-12
    np.testing.assert_allclose(distribution(mixed), (1 - xi) * distribution(met) + xi / k**n)
    assert p.kl(met, mixed) <= 3 * xi * (1 + n - np.log2(xi))
    if k == 2:
        assert p.kl(met, clamped) <= (1 + 4 * n) * xi * (1 - n * np.log2(xi))


@pytest.mark.parametrize("components", [1, 2, 4])
def test_a_star_gives_the_mixture_of_products(components):
    rng = np.random.default_rng(components)
    weights, means = rng.dirichlet(np.ones(components)), rng.random((components, 3))
    met = p.product_mixture(weights, means)
    for bits in np.ndindex(2, 2, 2):
        expected = weights @ np.where(bits, means, 1 - means).prod(axis=1)
        assert p.probability(met, bits) == pytest.approx(expected)
    assert p.sample(met, 5).kind == "binary"


def test_hamming_balls():
    met = p.hamming_mixture([0.2, 0.3, 0.5], ["000", "110", "111"], [0.1, 0.2, 0])
    assert p.probability(met, "010") == pytest.approx(0.2 * 0.1 * 0.9**2 + 0.3 * 0.2 * 0.8**2)
    two = p.hamming_mixture([0.5, 0.5], ["0" * 20, "1" * 20], 0.1)
    three = p.hamming_mixture([0.5, 0.25, 0.25], ["0" * 20, "1" * 20, "1" * 20], 0.1)
    assert p.variation(two, three).exact and p.variation(two, three) < 1e-12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda met: p.contract(met), "either an edge or d"),
        (lambda met: p.contract(met, ["A"]), "above a leaf"),
        (lambda met: p.cut(met, ["A", "C"]), "is the root"),
        (lambda met: p.product([met, met]), "share A, B, C"),
        (lambda met: p.smooth(met, 0.6), "at most 1/2"),
        (lambda met: p.edge_weights(p.mix_uniform(met, 0.1)), "2 classes"),
        (lambda met: p.product_mixture([0.5, 0.6], [[0], [1]]), "sums to 1.1"),
        (lambda met: p.product_mixture([0.5, 0.5], [[0], [1, 1]]), "one length"),
        (lambda met: p.hamming_mixture([1], ["012"], 0.1), "holds '2'"),
    ],
)
def test_bad_requests_say_why(call, message):
    with pytest.raises(PhyloError, match=message):
        call(p.random_met(newick("((A,B),C);"), seed=0))


@pytest.mark.parametrize("smoothing", [p.smooth, p.mix_uniform])
def test_smoothing_a_mixture_keeps_its_components_hidden(smoothing):
    smoothed = smoothing(p.hamming_mixture([0.2, 0.3, 0.5], ["00", "01", "11"], 0), 0.4)
    chances = [p.probability(smoothed, bits) for bits in ["00", "01", "10", "11"]]
    assert sum(chances) == pytest.approx(1)
    assert min(chances) >= 0.1 - 1e-12
    assert p.sample(smoothed, 10, seed=1).states == ("0", "1")
