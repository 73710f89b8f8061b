import math
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import phylodsl as p
from phylodsl.core import parallel
from phylodsl.core.characters import Characters, Columns, StateSet, from_cells
from phylodsl.core.errors import PhyloError
from phylodsl.core.met.likelihood import site_log_likelihoods
from phylodsl.core.met.model import Met
from phylodsl.core.met.unobserved import choose, set_aside
from phylodsl.formats.export import encode
from phylodsl.formats.newick import tree_from_text as newick
from tests.model import naive
from tests.shared import caterpillar, star


def messy_data(met, rng, sites=12):
    """Random cells, with missing, gap and uncertain ones, and the rows in another order."""
    count = len(met.states)
    chances = np.array([3] * count + [1, 0.5, 1])
    codes = rng.choice(count + 3, (len(met.taxa), sites), p=chances / chances.sum())
    taxa = tuple(rng.permutation(met.taxa).tolist())
    cell = StateSet((0, count - 1), False)
    return p.Characters(taxa, codes.astype(np.uint8), met.states, "shared", (cell,))


@pytest.mark.parametrize("seed", range(40))
def test_likelihood_sums_over_all_histories(seed):
    rng = np.random.default_rng(seed)
    met = naive.awkward_met(rng, 1 + seed % 4, states=2 + seed % 3 // 2, classes=1 + seed % 2)
    data = messy_data(met, rng)
    expected = [naive.fitting(met, data, column)[1].sum() for column in range(data.sites)]
    np.testing.assert_allclose(np.exp(site_log_likelihoods(met, data)), expected, rtol=1e-10)


@pytest.mark.parametrize("condition", ["absent", "constant"])
@pytest.mark.parametrize("states", [2, 3])
def test_observable_columns_share_all_the_chance_whatever_cells_are_missing(condition, states):
    met = naive.awkward_met(np.random.default_rng(states), 4, states, classes=2, odd=0)
    met = replace(met, unobserved=condition)
    blocks = []
    for lacking in ([], [1], [0, 3]):
        codes = np.indices([states] * 4).reshape(4, -1)
        codes[lacking] = states
        blocks.append(np.unique(codes, axis=1))
    data = p.Characters(met.taxa, np.hstack(blocks).astype(np.uint8), met.states, "shared")
    aside = set_aside(data, condition)
    assert aside.sum() == 3 * (1 if condition == "absent" else states)
    chances = np.exp(site_log_likelihoods(met, data)) * ~aside
    starts = np.cumsum([0] + [block.shape[1] for block in blocks[:-1]])
    assert np.add.reduceat(chances, starts) == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("rows", "states", "expected"),
    [
        (["0101", "0111", "0100"], "01", "absent"),
        (["0101", "01?1", "0?00"], "01", "absent"),
        (["001", "011", "000"], "01", "constant"),
        (["011", "11?", "00?"], "01", "constant"),
        (["01", "01", "01"], "01", "absent"),
        (["000", "000", "000"], "01", "none"),
        (["AAC", "ACC", "AGA"], "ACGT", "none"),
        (["AC", "CC", "GA"], "ACGT", "constant"),
    ],
)
def test_the_auto_rule(rows, states, expected):
    kind = "binary" if states == "01" else "dna"
    data = naive.matrix(dict(zip("XYZ", rows, strict=True)), states, kind)
    assert choose(data) == expected
    assert choose(replace(data, complete=True)) == "none"


def test_set_aside_columns_and_weights_are_reported(capsys):
    met = replace(p.random_met(newick("(A,B,C);"), seed=0), unobserved="absent")
    weights = Columns(weights=np.array([5.0, 2, 1]))
    weighted = naive.matrix({"A": "010", "B": "?01", "C": "001"}, columns=weights)
    repeated = naive.matrix({"A": "110", "B": "001", "C": "001"})
    assert p.log_likelihood(met, weighted) == pytest.approx(p.log_likelihood(met, repeated))
    notes = capsys.readouterr().err
    assert "set aside 1 all-absent column of 3" in notes and "weights" in notes


def test_states_are_matched_by_label():
    met = p.random_met(newick("(A,B);"), 3, seed=0)
    forwards = naive.matrix({"A": "02?", "B": "220"}, "012", "shared")
    backwards = naive.matrix({"B": "220", "A": "02?"}, "x20", "shared")
    assert p.log_likelihood(met, forwards) == pytest.approx(p.log_likelihood(met, backwards))
    with pytest.raises(PhyloError, match="states that the model lacks: x"):
        p.log_likelihood(met, naive.matrix({"A": "x", "B": "0"}, "x20", "shared"))


def test_u_is_t():
    met = p.random_met(newick("(A,B);"), 4, seed=0)
    rna = naive.matrix({"A": "U", "B": "C"}, "ACGU", "dna")
    assert p.log_likelihood(met, rna) == pytest.approx(math.log(p.probability(met, "TC")))


def test_a_model_learned_from_classes_applies_to_their_presence_columns():
    data = from_cells("ABC", [[((state,), False) for state in row] for row in ("ax", "ay", "by")])
    met = replace(p.random_met(newick("(A,B,C);"), seed=0), unobserved="absent")
    assert p.log_likelihood(met, data) == p.log_likelihood(met, p.binarize(data))
    assert p.events(met, data, by="character")["character"] == ["1:a", "1:b", "2:x", "2:y"]


def test_probability_follows_the_leaf_order():
    met = naive.awkward_met(np.random.default_rng(1), tree=newick("((D,B),(A,C));"), odd=0)
    table = naive.distribution(met, "DBAC")
    assert p.probability(met, "0111") == pytest.approx(table[0, 1, 1, 1])
    assert p.probability(met, [1, "?", 0, "?"]) == pytest.approx(table[1, :, 0].sum())
    with pytest.raises(PhyloError, match="3 states, but the model has 4 leaves"):
        p.probability(met, "011")
    with pytest.raises(PhyloError, match="no state 2"):
        p.probability(met, "0112")


@pytest.mark.parametrize("shape", [star, caterpillar])
def test_a_state_far_behind_may_still_win_at_a_wide_node(shape):
    tree = shape(3000)
    matrices = np.tile(np.eye(2), (tree.nodes, 1, 1))
    matrices[tree.leaves] = p.flips(0.01, 0.01)
    met = Met.plain(tree, ("0", "1"), np.array([0.5, 0.5]), matrices)
    columns = np.array([[0] * 1000 + [1] * 2000, [1] * 2000 + [0] * 1000], np.uint8)
    data = p.Characters(tree.taxa, columns.T, met.states, "binary")
    expected = math.log(0.5) + 1000 * math.log(0.01) + 2000 * math.log(0.99)
    assert site_log_likelihoods(met, data) == pytest.approx([expected] * 2)
    assert p.ancestral_states(met, data, at="root")["p_1"] == pytest.approx([1, 1])
    assert sum(p.events(met, data)["losses"]) == pytest.approx(2000)


@pytest.mark.parametrize("shape", ["caterpillar", "balanced"])
def test_large_trees_equal_pruning_in_logarithms(shape):
    met = p.random_met(p.random_tree(3000, shape, seed=1), 3, seed=1)
    data = p.sample(met, 5, seed=1)
    logs = np.zeros((met.tree.nodes, 1, 3, 5))
    logs[met.tree.leaves, 0] = np.where(data.codes[:, None] == np.arange(3)[:, None], 0, -np.inf)
    for node in range(met.tree.nodes - 1, 0, -1):
        terms = logs[node] + np.log(met.matrices[0, node])[..., None]
        logs[met.tree.parents[node]] += np.logaddexp.reduce(terms, axis=1)
    expected = np.logaddexp.reduce(logs[0, 0] + np.log(met.roots.T))
    np.testing.assert_allclose(site_log_likelihoods(met, data), expected, rtol=1e-12)


def test_results_do_not_depend_on_the_threads():
    met = p.random_met(p.random_tree(400, seed=1), seed=1)
    before, results = parallel.jobs(), []
    for jobs in (1, 3):
        parallel.set_jobs(jobs)
        data = p.sample(met, 50_000, seed=1)
        gains = p.events(met, p.select(data, columns=range(1, 6000)))["gains"]
        results.append((data.codes.tobytes(), p.log_likelihood(met, data), gains))
    parallel.set_jobs(before)
    assert results[0] == results[1]


def test_hky_with_ambiguity_codes_agrees_with_cogent3():
    cogent3 = pytest.importorskip("cogent3")
    text = "((a:0.1,b:0.3)ab:0.05,c:0.2,d:0.4);"
    rows = {"a": "ACGTRACN", "b": "ACGTTAGC", "c": "AGGYTACC", "d": "TCGANAGC"}
    theirs = cogent3.get_model("HKY85").make_likelihood_function(cogent3.make_tree(text))
    theirs.set_alignment(cogent3.make_aligned_seqs(rows, moltype="dna"))
    theirs.set_motif_probs({"A": 0.1, "C": 0.2, "G": 0.3, "T": 0.4})
    theirs.set_param_rule("kappa", value=3.0, is_constant=True)
    tree = newick(text)
    matrices = [np.eye(4), *(theirs.get_psub_for_edge(name).array for name in tree.names[1:])]
    met = Met.plain(tree, tuple("TCAG"), np.array([0.4, 0.2, 0.1, 0.3]), np.array(matrices))
    codes = np.array([["ACGTN-RY".index(cell) for cell in row] for row in rows.values()], np.uint8)
    sets = (StateSet((0, 2), False), StateSet((1, 3), False))
    data = p.Characters(tuple(rows), codes, tuple("ACGT"), "dna", sets)
    assert p.log_likelihood(met, data) == pytest.approx(theirs.lnL, rel=1e-10)


@pytest.mark.skipif(not shutil.which("iqtree2"), reason="IQ-TREE is not installed")
@pytest.mark.parametrize("model", ["JC", "JC2", "JC+ASC", "JC2+ASC"])
def test_symmetric_models_agree_with_iqtree(model, tmp_path):
    tree = p.random_tree(9, mean_length=0.2, seed=3)
    met = p.jukes_cantor(tree, states=2 if "2" in model else 4)
    data = p.sample(met, 300, seed=3)
    if "ASC" in model:
        met, data = replace(met, unobserved="constant"), p.select(data, variable=True)
    else:
        data.codes[np.random.default_rng(0).random(data.codes.shape) < 0.1] = data.missing
    (tmp_path / "data.fasta").write_bytes(encode(data, ".fasta"))
    (tmp_path / "tree.nwk").write_bytes(encode(replace(tree, rooted=False), ".nwk"))
    kind = "BIN" if "2" in model else "DNA"
    command = f"iqtree2 -s data.fasta -st {kind} -m {model} -te tree.nwk -blfix -nt 1 -quiet"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    report = (tmp_path / "data.fasta.iqtree").read_text()
    theirs = float(re.search(r"Log-likelihood of the tree: (\S+)", report)[1])
    assert p.log_likelihood(met, data) == pytest.approx(theirs, abs=1e-3)


def test_a_pattern_of_dna_is_read_as_an_alignment_is():
    met = p.random_met(p.random_tree(4, seed=1), 4, seed=1)
    assert p.probability(met, "acu-") == p.probability(met, "ACT?")


@pytest.mark.parametrize("constant", [0.02, 0.5])
def test_columns_of_many_taxa_are_set_aside_by_all_their_cells(constant):
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(300, 1000))
    for column in np.flatnonzero(rng.random(1000) < constant):
        codes[:, column] = rng.choice([2, rng.integers(3)], 300, p=[0.9, 0.1])
        codes[rng.integers(300), column] = rng.integers(3)
    data = Characters([f"t{n}" for n in range(300)], codes, "01", "binary")
    zero, one = (codes == 0).any(0), (codes == 1).any(0)
    assert (set_aside(data, "absent") == ~one).all()
    assert (set_aside(data, "constant") == ~(zero & one)).all()
