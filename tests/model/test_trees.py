from collections import Counter
from dataclasses import replace
from itertools import combinations

import dendropy
import numpy as np
import pytest

import phylodsl as p
from phylodsl.core.errors import PhyloError
from phylodsl.core.tree import Tree
from phylodsl.core.trees import clades, rooting
from phylodsl.core.trees.ancestry import common_ancestor, path_up
from phylodsl.core.trees.clades import ancestor
from phylodsl.core.trees.splits import split_support
from phylodsl.formats.export import encode
from phylodsl.formats.newick import tree_from_text
from phylodsl.formats.newick import tree_from_text as newick
from tests.model import naive
from tests.shared import awkward_tree, caterpillar, star

seeds = pytest.mark.parametrize("seed", range(40))


def shuffled(rng, leaves):
    tree = naive.scrambled(awkward_tree(leaves, rng), rng)
    tree = p.rename(tree, dict(zip(tree.taxa, rng.permutation(tree.taxa).tolist(), strict=True)))
    return replace(tree, lengths=rng.random(tree.nodes), rooted=bool(rng.integers(2)))


def sides(tree):
    return [set(clades.taxa_below(tree, child)) for child in tree.children[0]]


@seeds
def test_rf_counts_the_splits_of_one_tree_only(seed):
    rng = np.random.default_rng(seed)
    a, b = shuffled(rng, 1 + seed % 9), shuffled(rng, 1 + seed % 9)
    assert p.rf(a, b) == len(naive.splits(a) ^ naive.splits(b))
    assert p.missed_splits(a, b) == len(naive.splits(a) - naive.splits(b))


def test_rf_agrees_with_dendropy():
    trees = [p.random_tree(12, seed=seed) for seed in range(6)]
    text = "".join(encode(tree, ".nwk").decode() for tree in trees)
    theirs = dendropy.TreeList.get(data=text, schema="newick", rooting="force-unrooted")
    for i, j in combinations(range(6), 2):
        expected = dendropy.calculate.treecompare.symmetric_difference(theirs[i], theirs[j])
        assert p.rf(trees[i], trees[j]) == expected


def test_rf_lists_the_taxa_that_differ():
    with pytest.raises(PhyloError, match=r"only in the first tree: Dutch[\s\S]*Dutch ~ Duch"):
        p.rf(newick("(A,B,Dutch);"), newick("(A,B,Duch);"))


@seeds
@pytest.mark.parametrize("rule", ["majority", "strict"])
def test_consensus_has_just_the_common_splits(seed, rule):
    rng = np.random.default_rng(seed)
    kinds = [shuffled(rng, 3 + seed % 6) for _ in range(3)]
    trees = [kinds[kind] for kind in rng.choice(3, 1 + seed % 5, p=[0.5, 0.3, 0.2])]
    trees = [p.reroot(tree, "t2") if rng.random() < 0.3 else tree for tree in trees]
    counts = Counter(split for tree in trees for split in naive.splits(tree))
    least = len(trees) if rule == "strict" else len(trees) // 2 + 1
    result = p.consensus(trees, rule)
    assert sorted(result.taxa) == sorted(trees[0].taxa)
    assert naive.splits(result) == {split for split, count in counts.items() if count >= least}
    if rule == "strict":
        assert result.supports is None
    else:
        np.testing.assert_allclose(result.supports, split_support(result, trees))


@seeds
def test_consensus_of_one_tree_keeps_its_lengths(seed):
    tree = shuffled(np.random.default_rng(seed), 7)
    assert naive.path_lengths(p.consensus([tree, tree])) == pytest.approx(naive.path_lengths(tree))


def test_consensus_is_rooted_only_where_the_trees_agree():
    a, b, c = map(newick, ["((A,B),(C,(D,E)));", "((A,B),(D,(C,E)));", "(A,(B,(C,(D,E))));"])
    assert {"A", "B"} in sides(p.consensus([a, b, c]))
    assert p.consensus([a, b, c]).rooted
    assert not p.consensus([a, c]).rooted
    assert p.rf(p.consensus([a, c], "strict"), a) == 0
    wide = replace(newick("((A,B),(C,D),E);"), rooted=True)
    assert sorted(map(sorted, sides(p.consensus([wide, wide])))) == [["A", "B"], ["C", "D"], ["E"]]


@seeds
def test_rerooting_keeps_splits_distances_and_supports(seed):
    rng = np.random.default_rng(seed)
    tree = shuffled(rng, 8)
    others = [tree, shuffled(rng, 8), p.reroot(tree, "t1")]
    tree = replace(tree, supports=split_support(tree, others))
    for side in [*naive.splits(tree), {"t3"}]:
        for outgroup in (set(side), set(tree.taxa) - side):
            rooted = p.reroot(tree, sorted(outgroup))
            assert rooted.rooted and outgroup in sides(rooted) and rooted.degrees[0] == 2
            assert naive.splits(rooted) == naive.splits(tree)
            assert naive.path_lengths(rooted) == pytest.approx(naive.path_lengths(tree))
            np.testing.assert_allclose(rooted.supports, split_support(rooted, others))


@pytest.mark.parametrize("outgroup", ["AB", "AEF", "CDEF", "BC"])
def test_an_outgroup_may_be_part_of_a_multifurcation(outgroup):
    tree = newick("((A:1,B:2,C:3,D:4):5,(E:6,F:7):8);")
    rooted = p.reroot(tree, list(outgroup))
    assert set(outgroup) in sides(rooted)
    assert naive.path_lengths(rooted) == pytest.approx(naive.path_lengths(tree))


def test_the_root_goes_in_the_middle_of_its_edge():
    rooted = p.reroot(newick("(A:4,B:1,C:1);"), "A")
    assert rooted.lengths[rooted.children[0]].tolist() == [2, 2]


def test_a_scattered_outgroup_is_refused_or_noted(capsys):
    tree = newick("(((A,B),C),(D,(E,F)));")
    with pytest.raises(PhyloError, match="misplaces"):
        p.reroot(tree, ["A", "E"])
    with pytest.raises(PhyloError, match="every taxon"):
        p.reroot(tree, list("ABCDEF"))
    assert {"A", "B", "C"} in sides(rooting.reroot(tree, ["A", "B", "C", "E"], strict=False))
    assert "misplaces E" in capsys.readouterr().err


@seeds
def test_pruning_keeps_distances(seed):
    rng = np.random.default_rng(seed)
    tree = shuffled(rng, 9)
    kept = rng.choice(tree.taxa, 1 + seed % 9, replace=False).tolist()
    pruned = p.prune(tree, kept)
    expected = {pair: d for pair, d in naive.path_lengths(tree).items() if set(pair) <= set(kept)}
    assert naive.path_lengths(pruned) == pytest.approx(expected)
    assert not (pruned.degrees == 1).any()


def test_a_tree_and_a_matrix_are_pruned_to_fit(capsys):
    tree = newick("((A,B),(Old_Irish,D));")
    data = naive.matrix({"Old Irish": "0", "A": "1", "B": "1", "E": "0"})
    assert p.prune(tree, data).taxa == ("A", "B", "Old_Irish")
    assert p.prune(data, tree).taxa == ("Old Irish", "A", "B")
    assert capsys.readouterr().err.splitlines() == [
        "note: pruned 1 taxon from the tree: D",
        "note: pruned 1 taxon from the matrix: E",
    ]
    assert p.prune(tree, without=["A"]).taxa == ("B", "Old_Irish", "D")
    with pytest.raises(PhyloError, match="no taxon Z"):
        p.prune(tree, ["A", "Z"])


def test_renaming_may_swap_names_but_not_merge_them():
    tree = newick("((A,B),C);")
    assert p.rename(tree, {"A": "C", "C": "A"}).taxa == ("C", "B", "A")
    with pytest.raises(PhyloError, match="repeated leaf: B"):
        p.rename(tree, {"A": "B"})
    with pytest.raises(PhyloError, match="no taxon D"):
        p.rename(tree, {"D": "E"})


@pytest.mark.parametrize("shape", ["yule", "uniform", "balanced", "caterpillar"])
@pytest.mark.parametrize("leaves", [1, 2, 13])
def test_random_trees_are_binary_and_repeatable(shape, leaves):
    tree, again = (p.random_tree(leaves, shape, seed=1) for _ in range(2))
    assert sorted(tree.taxa) == sorted(f"t{n + 1}" for n in range(leaves))
    assert set(tree.degrees.tolist()) <= {0, 2}
    assert tree.names == again.names and (tree.parents == again.parents).all()


@pytest.mark.parametrize(
    ("shape", "share"), [("yule", 1 / 3), ("uniform", 1 / 5), ("balanced", 1), ("caterpillar", 0)]
)
def test_each_shape_has_its_share_of_balanced_quartets(shape, share):
    trees = [p.random_tree(4, shape, seed=seed) for seed in range(1500)]
    assert np.mean([len(sides(tree)[0]) == 2 for tree in trees]) == pytest.approx(share, abs=0.04)
    assert np.mean([p.rf(tree, trees[0]) == 0 for tree in trees]) == pytest.approx(1 / 3, abs=0.04)


def test_deep_and_wide_trees_need_no_recursion():
    deep = caterpillar(20_000)
    assert p.rf(deep, p.reroot(deep, deep.taxa[-1])) == 0
    assert p.rf(deep, star(20_000)) == 19_997
    assert p.rf(p.consensus([deep, deep]), deep) == 0
    assert p.prune(deep, ["t1", "t20000"]).nodes == 3


@seeds
def test_the_common_ancestor_is_the_lowest_node_on_every_path(seed):
    rng = np.random.default_rng(seed)
    parents = awkward_tree(12, rng).parents.tolist()
    nodes = rng.integers(len(parents), size=1 + seed % 4).tolist()
    shared = set.intersection(*(set(path_up(parents, node)) for node in nodes))
    assert common_ancestor(parents, nodes) == max(shared)


def test_one_name_serves_for_a_list_of_taxa():
    met = p.random_met(p.random_tree(["ab", "a", "b"], seed=1), seed=1)
    data = p.sample(met, 5, seed=1)
    assert p.prune(met.tree, "ab").taxa == p.marginal(met, "ab").taxa == ("ab",)
    assert p.select(data, taxa="ab").taxa == ("ab",)
    assert (
        set(p.prune(data, without="ab").taxa) == set(p.select(data, without="ab").taxa) == {*"ab"}
    )


@pytest.mark.parametrize(
    ("first", "second", "mean"),
    [
        ("((A:1,B:1):9,(C:8,D:8):2);", "((D:9,C:9):3,(A:3,B:3):9);", [2, 2, 8.5, 8.5, 9, 2.5]),
        ("((A:1,B:1):4,C:5);", "(C:7,(A:1,B:1):6);", [1, 1, 6, 5]),
        ("(A:1,B:2);", "(B:4,(A:1):2);", [2, 3]),
    ],
)
def test_a_rooted_consensus_keeps_the_roots_place_on_its_edge(first, second, mean):
    result = p.consensus([tree_from_text(first), tree_from_text(second)])
    pairs = [pair for pair in (["A", "B"], ["C", "D"]) if set(pair) < set(result.taxa)]
    edges = [ancestor(result, taxa) for taxa in [*sorted(result.taxa), *pairs]]
    assert result.lengths[edges] == pytest.approx(mean)


def test_a_tree_is_made_from_lists():
    tree = Tree([-1, 0, 0], [None, "a", "b"], [None, 1, 2])
    assert p.reroot(tree, "a").names == (None, "a", "b")
    assert p.prune(tree, ["a", "b"]).lengths[1:].tolist() == [1, 2]
    with pytest.raises(PhyloError, match="root"):
        Tree([], [])
