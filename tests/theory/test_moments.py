import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phylodsl
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.moments.exact import ExactMoments
from phylodsl.core.learning.moments.sample import SampleMoments
from phylodsl.core.met.model import Met
from tests.shared import awkward_tree, caterpillar
from tests.theory.helpers import awkward_met, drifting_met, leaf_distribution, matrix

seeds = st.integers(0, 2**32)


def square(table):
    return np.array(list(table.columns.values())[1:])


@given(seeds, st.integers(2, 4), st.sampled_from([1, 63, 64, 513, 33_000]), st.booleans())
def test_counts_equal_a_plain_tally(seed, states, sites, missing):
    rng = np.random.default_rng(seed)
    data = matrix(rng.integers(states + 2 * missing, size=(7, sites)), states)
    moments = SampleMoments(data)
    hot = np.eye(states + 2)[data.codes][:, :, :states]
    pairs = np.einsum("xsa,ysb->abxy", hot[1:6], hot, optimize=True)
    assert (moments.pairs(slice(1, 6), slice(None)) == pairs).all()
    triples = rng.integers(7, size=(5, 3))
    assert (moments.triples(triples) == np.einsum("tsa,tsb,tsc->tabc", *hot[triples.T])).all()


def test_covariances_and_correlations_equal_numpys_in_the_order_of_the_rows():
    data = phylodsl.sample(
        phylodsl.random_met(phylodsl.random_tree(70, seed=1), seed=1), 300, seed=1
    )
    table = phylodsl.correlations(data)
    assert table["taxon"] == list(data.taxa) == list(table.columns)[1:]
    assert np.allclose(square(table), np.corrcoef(data.codes))
    assert np.allclose(square(phylodsl.covariances(data)), np.cov(data.codes, bias=True))


def test_a_pair_is_counted_where_both_are_known():
    data = matrix([[0, 1, 0, 1, 2, 1], [0, 1, 1, 1, 0, 3], [2] * 6, [1] * 6])
    found = square(phylodsl.correlations(data))
    assert found[0, 1] == pytest.approx(np.corrcoef([0, 1, 0, 1], [0, 1, 1, 1])[0, 1])
    assert not found[2:].any()
    assert np.isinf(square(phylodsl.paralinear(data))[0, 2:]).all()


def test_a_taxon_may_be_called_taxon():
    data = replace(matrix([[0, 1], [1, 0]]), taxa=("taxon", "b"))
    assert list(phylodsl.covariances(data).columns) == ["taxon_", "taxon", "b"]


@given(seeds, st.integers(1, 6), st.integers(2, 3))
def test_exact_moments_equal_enumeration(seed, leaves, states):
    rng = np.random.default_rng(seed)
    tree = awkward_tree(leaves, rng)
    parts = [drifting_met(tree, states, rng) for _ in range(2)]
    roots, matrices = (
        np.concatenate(pair) for pair in zip(*((m.roots, m.matrices) for m in parts), strict=True)
    )
    met = Met(tree, parts[0].states, np.array([0.3, 0.7]), roots, matrices)
    moments, whole = ExactMoments(met), leaf_distribution(met)
    pairs = moments.pairs(slice(None), slice(None))
    triples = list(itertools.permutations(range(leaves), 3))
    for (x, y, z), table in zip(
        triples, moments.triples(np.array(triples, int).reshape(-1, 3)), strict=True
    ):
        assert np.allclose(table, np.einsum(whole, range(leaves), [x, y, z]))
        assert np.allclose(table.sum(2), pairs[:, :, x, y])


def test_exact_covariances_multiply_down_a_deep_tree():
    met = phylodsl.cavender_farris_neyman(caterpillar(150), length=0.01)
    edges = [0, *range(3, 151), 150]
    assert np.allclose(phylodsl.covariances(met)["t1"], np.exp(-0.02 * np.array(edges)) / 4)


@given(seeds, st.integers(2, 5), st.sampled_from([phylodsl.logdet, phylodsl.paralinear]))
def test_distances_meet_the_four_point_condition(seed, states, distance):
    rng = np.random.default_rng(seed)
    d = square(distance(drifting_met(awkward_tree(6, rng), states, rng)))
    for w, x, y, z in itertools.combinations(range(6), 4):
        sums = sorted([d[w, x] + d[y, z], d[w, y] + d[x, z], d[w, z] + d[x, y]])
        assert sums[1] == pytest.approx(sums[2])


def test_distances_equal_cogent3s():
    cogent3 = pytest.importorskip("cogent3")
    from cogent3.evolve.fast_distance import LogDetPair, ParalinearPair

    rng = np.random.default_rng(3)
    data = phylodsl.sample(drifting_met(awkward_tree(5, rng), 4, rng), 3000, seed=3)
    rows = {
        name: "".join("ACGT"[code] for code in row)
        for name, row in zip(data.taxa, data.codes, strict=True)
    }
    alignment = cogent3.make_aligned_seqs(rows, moltype="dna")
    peers = {
        phylodsl.paralinear: (ParalinearPair("dna", alignment=alignment), 0),
        phylodsl.logdet: (
            LogDetPair("dna", alignment=alignment, use_tk_adjustment=False),
            np.log(4),
        ),
    }
    for ours, (peer, offset) in peers.items():
        peer.run(show_progress=False)
        theirs = peer.get_pairwise_distances()["t1", "t4"]
        assert ours(data)["t1"][3] / 4 - offset == pytest.approx(theirs)


def test_related_sets_of_a_model_and_of_its_samples():
    rng = np.random.default_rng(0)
    first, second = (awkward_met(leaves, rng, ["plain"]) for leaves in (4, 2))
    both = phylodsl.product([first, phylodsl.rename(second, {"t1": "a", "t2": "b"})])
    expected = [["t1", "t2", "t3", "t4"], ["a", "b"]]
    assert phylodsl.related_sets(both) == expected
    assert phylodsl.related_sets(phylodsl.sample(both, 5000, seed=0)) == expected
    assert len(phylodsl.related_sets(both, c=0.999)) == 6


def test_measures_refuse_states_that_they_do_not_cover():
    with pytest.raises(PhyloError, match="paralinear"):
        phylodsl.covariances(matrix([[0, 1, 2]], 3))
    with pytest.raises(PhyloError, match="binarize"):
        phylodsl.logdet(matrix([[0, 1, 2]], 3, "classes"))
    with pytest.raises(PhyloError, match="at most 5,000 taxa"):
        phylodsl.correlations(matrix(np.zeros((5001, 1))))
