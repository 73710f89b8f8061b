from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phylodsl
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.moments.exact import ExactMoments
from phylodsl.core.learning.moments.relations import relate
from phylodsl.core.learning.pac.insertion import insert
from phylodsl.core.learning.pac.parameters import label
from phylodsl.core.learning.pac.triples import solve_triples
from phylodsl.core.met.weights import edge_weights
from tests.shared import awkward_tree, caterpillar, star
from tests.theory.helpers import (
    KINDS,
    awkward_met,
    drifting_met,
    edge,
    leaf_distribution,
    matrix,
    sides,
    splits,
    two_state_met,
    variation,
)

seeds = st.integers(0, 2**32)


def test_a_triple_with_a_negative_covariance():
    met = two_state_met(star(3), [(0, 0), (0.1, 0.2), (0.9, 0.7), (0.05, 0.15)], 0.3)
    meeting, paths = solve_triples(leaf_distribution(met)[None])
    assert np.allclose(meeting, [0.7, 0.3])
    assert np.allclose(paths, [[0.95, 0.05], [0.15, 0.85]])


@given(seeds)
def test_triples_equal_the_thesis_formulas(seed):
    rng = np.random.default_rng(seed)
    flips = [
        (0, 0),
        *(edge(rng.choice(["plain", "flipping"]), rng) for _ in "xz"),
        edge("plain", rng),
    ]
    table = leaf_distribution(two_state_met(star(3), flips, rng.uniform(0.1, 0.9)))
    covariance, y = np.linalg.det(table.sum(2)), table.sum((0, 1))
    k0, k1 = table[1, 1] * y - table[1].sum(0) * table[:, 1].sum(0)
    f = (covariance + k0 - k1) / (2 * covariance)
    s = np.sqrt(f**2 - k0 / covariance)
    meeting, paths = solve_triples(table[None])
    assert (paths[0, 0, 1], paths[0, 1, 0]) == pytest.approx((1 - f - s, f - s))
    assert meeting[0, 1] == pytest.approx(0.5 + (f - y[0]) / (2 * s))


@given(seeds)
def test_any_table_gives_a_path_that_keeps_the_leafs_frequency_and_relations(seed):
    table = np.random.default_rng(seed).dirichlet([0.5] * 8).reshape(2, 2, 2)
    meeting, paths = solve_triples(table[None])
    assert np.allclose(meeting @ paths[0], table.sum((0, 1)))

    def correlation(pair):
        return abs(np.linalg.det(pair)) / np.sqrt(pair.sum(0).prod() * pair.sum(1).prod())

    strongest = max(correlation(table.sum(0)), correlation(table.sum(1)))
    assert correlation(meeting.T * paths[0]) >= strongest - 1e-9


@settings(max_examples=250)
@given(seeds, st.integers(1, 10))
def test_learn_exact_rebuilds_the_distribution(seed, leaves):
    truth = awkward_met(leaves, np.random.default_rng(seed))
    assert variation(truth, phylodsl.learn_exact(truth)) < 1e-9


@given(seeds, st.integers(3, 9))
def test_the_theorems_thresholds_keep_their_promise(seed, leaves):
    truth = awkward_met(leaves, np.random.default_rng(seed), [*KINDS, *["weak", "short"] * 4])
    c, d = 0.1 / (16 * leaves**2), 0.1 / (16 * leaves * (4 * leaves + 1))
    assert variation(truth, phylodsl.learn_exact(truth, c=c, d=d)) < 0.1


@given(seeds, st.integers(4, 40))
def test_learn_exact_finds_the_multifurcations(seed, leaves):
    truth = awkward_met(leaves, np.random.default_rng(seed), ["flipping"])
    assert splits(phylodsl.learn_exact(truth).tree) == splits(truth.tree)


def test_learn_exact_on_a_deep_tree():
    truth = phylodsl.random_met(caterpillar(600), seed=1)
    assert phylodsl.rf(truth, phylodsl.learn_exact(truth)) == 0


@settings(max_examples=600)
@given(seeds, st.integers(4, 16), st.sampled_from([0.003, 0.05, 0.2, 0.45]))
def test_the_worst_allowed_errors_still_give_a_d_contraction(seed, leaves, d):
    rng = np.random.default_rng(seed)
    tree = awkward_tree(leaves, rng, multifurcations=0.1)
    # Weights crowd around 1 - d, where the tests are closest, and leaves differ widely.
    changes = d * rng.choice([0, 0.3, 0.5, 0.75, 0.85, 0.95, 1.02, 1.5], tree.nodes)
    changes[tree.leaves] = rng.uniform(0, 0.9, leaves)
    truth = two_state_met(tree, np.outer(changes, [0.5, 0.5]), 0.5)
    moments = ExactMoments(truth)
    c = 0.999 * relate(moments, moments.covariances()).links.strengths[1:].min()
    errors = np.triu(rng.choice([-1, 1], (leaves, leaves)), 1) * c**3 * d / 128
    learned = splits(insert(relate(moments, moments.covariances() + errors + errors.T), c, d))

    weights = defaultdict(lambda: 1.0)
    for side, weight in zip(sides(tree), edge_weights(truth), strict=True):
        weights[side] *= weight
    assert learned <= splits(tree)
    assert all(weights[side] >= 1 - d for side in splits(tree) - learned)
    assert all(weights[side] <= 1 - 7 * d / 8 for side in learned)


@given(seeds, st.integers(1, 7), st.integers(2, 4), st.integers(0, 2))
def test_labelling_the_true_tree_is_exact(seed, leaves, states, reach):
    rng = np.random.default_rng(seed)
    if states == 2:
        truth = awkward_met(leaves, rng)
    else:
        truth = drifting_met(awkward_tree(leaves, rng), states, rng)
    moments = ExactMoments(truth)
    triples = moments.triples
    moments.triples = lambda chosen: triples(chosen).astype(float)
    met = label(truth.tree, relate(moments, moments.correlations()), 1e-7, reach)
    assert met.tree is truth.tree
    assert variation(truth, met) < 1e-7


def simulated(leaves, sites, seed, shape="yule"):
    truth = phylodsl.random_met(phylodsl.random_tree(leaves, shape=shape, seed=seed), seed=seed)
    return truth, phylodsl.sample(truth, sites, seed=seed)


def test_accuracy_on_twenty_leaves():
    wrong, distances = [], []
    for seed in range(20):
        truth, data = simulated(20, 1000, seed)
        fit = phylodsl.learn(data, method="pac")
        wrong.append(phylodsl.rf(truth, fit) / 34)
        distances.append(phylodsl.variation(truth, fit))
    assert np.mean(wrong) <= 0.052
    assert np.mean(distances) <= 0.28


def test_the_result_shows_its_sets_contractions_and_thresholds(capsys):
    parts = [
        two_state_met(star(5), [(0.1, 0.1)] * 6, 0.4),
        phylodsl.rename(two_state_met(star(2), [(0.9, 0.8)] * 3, 0.5), {"t1": "a", "t2": "b"}),
        phylodsl.rename(two_state_met(star(1), [(0.3, 0.1)] * 2, 0.5), {"t1": "z"}),
    ]
    truth = phylodsl.product(parts)
    data = phylodsl.sample(truth, 50_000, seed=1)
    fit = phylodsl.learn(data, method="pac")
    details = fit.fit.details
    assert details["related_sets"] == [["t1", "t2", "t3", "t4", "t5"], ["a", "b"], ["z"]]
    assert details["contracted_edges"] == 2
    assert details["sites_needed"] == phylodsl.sample_size(8, 0.1, 0.05)
    assert details["guarantee"].startswith("none")
    assert "several related sets" in capsys.readouterr().err
    assert variation(truth, fit) < 0.04
    assert fit.log_likelihood == pytest.approx(phylodsl.log_likelihood(fit, data))
    again = phylodsl.learn(data, method="pac", c=details["c"], d=details["d"])
    assert (again.matrices == fit.matrices).all()


def test_given_thresholds_are_used():
    _, data = simulated(12, 2000, 4)
    assert len(splits(phylodsl.learn(data, method="pac", c=0, d=0).tree)) == 9
    assert phylodsl.learn(data, method="pac", d=0.5).fit.details["contracted_edges"] == 9
    assert len(phylodsl.learn(data, method="pac", c=1).fit.details["related_sets"]) == 12


def test_the_theorems_settings_claim_nothing_unearned(capsys):
    truth, data = simulated(10, 200_000, 2)
    fit = phylodsl.learn(data, method="pac", epsilon=0.1, delta=0.05)
    details = fit.fit.details
    assert (details["c"], details["d"]) == pytest.approx((6.3e-5, 1.5e-5), rel=0.02)
    assert details["guarantee"].startswith("none")
    assert "only from 7.6e+60 sites" in capsys.readouterr().err
    assert variation(truth, fit) < 0.1


@pytest.mark.parametrize(
    "options", [{"c": 0.1, "delta": 0.1}, {"delta": 0}, {"epsilon": 3}, {"d": 0.7}]
)
def test_bad_thresholds_are_refused(options):
    with pytest.raises(PhyloError) as caught:
        phylodsl.learn(matrix([[0, 1]] * 3), method="pac", **options)
    assert caught.value.argument in options


def test_a_mixture_of_two_is_learned_back():
    means = [[0.9, 0.2, 0.8, 0.5, 0.1, 0.7], [0.2, 0.9, 0.3, 0.5, 0.6, 0.1]]
    truth = phylodsl.product_mixture([0.3, 0.7], means)
    fit = phylodsl.learn_mixture(phylodsl.sample(truth, 400_000, seed=1))
    assert np.allclose(fit.roots[0], [0.7, 0.3], atol=0.01)
    assert np.allclose(fit.matrices[0, 1:, :, 1].T, means[::-1], atol=0.01)
    assert variation(truth, phylodsl.learn_exact(truth)) < 1e-9


def test_a_mixture_that_only_two_taxa_show(capsys):
    truth = phylodsl.product_mixture([0.4, 0.6], [[0.9, 0.2, 0.5, 0.3], [0.2, 0.9, 0.5, 0.3]])
    assert variation(truth, phylodsl.learn_mixture(phylodsl.sample(truth, 10**5, seed=1))) < 0.02
    assert "many mixtures" in capsys.readouterr().err


def test_a_wide_star_keeps_hardly_a_false_split():
    truth = phylodsl.random_met(star(400), seed=5)
    data = phylodsl.sample(truth, 4000, seed=5)
    fit = phylodsl.learn(data, method="pac")
    assert phylodsl.rf(truth, fit) <= 3
    assert phylodsl.rf(truth, phylodsl.learn(data, method="pac", d=fit.fit.details["d"])) > 15
