from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import phylodsl as ph
from phylodsl.core import parallel
from phylodsl.core.characters import Characters
from phylodsl.core.labelling.matrix import Matrix
from phylodsl.core.labelling.ranking import CRITERIA, Judge, standing
from phylodsl.core.labelling.search import best
from phylodsl.core.labelling.search.climbing import Climber
from phylodsl.core.labelling.search.packing import pack
from phylodsl.core.labelling.search.scoring import Scorer
from phylodsl.core.labelling.solving.solvers import Solver
from phylodsl.core.tree import Tree, preorder
from tests.labelling.naive import random_case, random_data
from tests.shared import awkward_tree


@cache
def every_tree(taxa):
    """All unrooted binary trees. Node t is taxon t, and inner nodes follow."""
    shapes = [{0: len(taxa), 1: len(taxa), 2: len(taxa), len(taxa): -1}]
    for leaf in range(3, len(taxa)):
        new = len(taxa) + leaf - 2
        shapes = [
            {**shape, new: above, node: new, leaf: new}
            for shape in shapes
            for node, above in shape.items()
            if above >= 0
        ]
    walks = (preorder([shape[node] for node in sorted(shape)]) for shape in shapes)
    return [
        Tree(parents, tuple(taxa[old] if old < len(taxa) else None for old in order), rooted=False)
        for order, parents in walks
    ]


def clusters(tree):
    below = [{name} if name else set() for name in tree.names]
    for node in range(tree.nodes - 1, 0, -1):
        below[tree.parents[node]] |= below[node]
    return below


def splits(tree):
    below = clusters(tree)
    return frozenset(frozenset(below[0] - s if min(below[0]) in s else s) for s in below[1:])


def judged(tree, data, criterion, **options):
    load = ["largest"] * (criterion == "polymorphic_parsimony")
    return standing(getattr(ph, criterion)(tree, data, *load, **options))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_finds_all_the_best_trees_of_six_taxa(criterion, seed):
    rng = np.random.default_rng(seed)
    data = random_data(list("ABCDEF"), rng, sites=12, states=4)
    options = {"weights": rng.choice([0, 0.1, 1, 3], 12).tolist()} if seed % 2 else {}
    if criterion == "parsimony":
        options["ordered"] = seed > 1
    scores = {splits(t): judged(t, data, criterion, **options) for t in every_tree(tuple("ABCDEF"))}
    found = ph.search(data, criterion, **options)
    assert len(found) == len(set(map(splits, found)))
    assert set(map(splits, found)) == {t for t, s in scores.items() if s == min(scores.values())}


@pytest.mark.parametrize(("states", "ordered"), [(2, False), (5, False), (60, False), (5, True)])
def test_moves_change_the_length_as_they_say(states, ordered):
    _, data = random_case(0, leaves=(25, 26), sites=150, states=states, several=0.2 * (not ordered))
    options = {"weights": [1, 2, 5] * 50, "ordered": ordered}
    packed = pack(Matrix(data), np.arange(150 * ordered), np.array(options["weights"]))
    climber = Climber(packed, np.random.default_rng(0), np.inf)
    start = next(climber.ratchet())
    shapes = [start, *climber.neighbours(start, np.inf, 25)][::40]
    lengths = [ph.parsimony(climber.tree(s, data.taxa), data, **options).score for s in shapes]
    assert len(set(lengths)) > 5 and min(lengths) == lengths[0]
    assert len({length - shape.length for length, shape in zip(lengths, shapes, strict=True)}) == 1


@pytest.mark.parametrize(("states", "missing"), [(2, 0), (2, 0.6), (4, 0.3), (30, 0.1)])
def test_no_good_move_is_given_up_as_hopeless(states, missing):
    _, data = random_case(3, leaves=(30, 31), sites=25, states=states, missing=missing)
    climber = Climber(pack(Matrix(data), np.arange(0), np.ones(25)), np.random.default_rng(0), 1e99)
    start = next(climber.ratchet())
    every = list(climber.neighbours(start, np.inf, 4))
    for slack in 0, 1, 3:
        near = {shape.key for shape in climber.neighbours(start, slack, 4)}
        assert near == {shape.key for shape in every if shape.length <= start.length + slack}
    assert 0 < len(near) < len(every)


@pytest.mark.parametrize("criterion", CRITERIA[1:])
@pytest.mark.parametrize(("states", "missing"), [(2, 0.7), (3, 0.1), (12, 0.3)])
def test_remembered_scores_equal_fresh_ones(criterion, states, missing):
    _, data = random_case(1, leaves=(12, 13), sites=300, states=states, missing=missing)
    matrix = Matrix(data, [0, 0.5, 3] * 100)
    judge = Judge(matrix, None, "largest", Solver())
    climber = Climber(pack(matrix, np.arange(0), matrix.weights), np.random.default_rng(0), np.inf)
    scorer = Scorer(judge, criterion)
    for shape in list(climber.neighbours(next(climber.ratchet()), np.inf, 12))[::20]:
        tree = climber.tree(shape, data.taxa)
        assert scorer.standing(tree) == standing(judge.label(tree, criterion))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_finds_a_perfect_phylogeny(criterion):
    for seed, leaves in enumerate([10, 30] + [300] * (criterion == "parsimony")):
        rng = np.random.default_rng(seed)
        tree = awkward_tree(leaves, rng)
        codes = np.array([[name in held for held in clusters(tree)] for name in tree.taxa])
        codes ^= rng.random(tree.nodes) < 0.5
        data = Characters(tree.taxa, codes.astype(np.uint8), ("0", "1"), "binary")
        [found] = ph.search(data, criterion, restarts=1, most=1, seed=seed)
        assert ph.compatibility(found, data).score == data.sites


def test_large_data_screen_their_trees_and_limit_their_work(monkeypatch):
    _, data = random_case(2, leaves=(25, 26), sites=40)
    scored, score = [], Scorer.standing
    monkeypatch.setattr(Scorer, "standing", lambda *a: scored.append(score(*a)) or scored[-1])
    ph.search(data, "phylogenetic_number", restarts=1)
    in_full, scored[:] = len(scored), []
    monkeypatch.setattr(best, "_PROPOSED_CELLS", 0)
    monkeypatch.setattr(best, "IDLE_WORK", 10_000)
    found = ph.search(data, "phylogenetic_number", restarts=1)
    assert len(scored) < in_full / 4
    assert {judged(tree, data, "phylogenetic_number") for tree in found} == {min(scored)}


def test_results_do_not_depend_on_the_threads():
    _, data = random_case(0, leaves=(30, 31), sites=20)
    before, results = parallel.jobs(), []
    try:
        for jobs in 1, 3:
            parallel.set_jobs(jobs)
            results.append([splits(tree) for tree in ph.search(data, seed=5)])
    finally:
        parallel.set_jobs(before)
    assert results[0] == results[1]


@pytest.mark.parametrize("taxa", [1, 2, 3, 4, 12])
def test_few_taxa_and_no_information(taxa, capsys):
    names = tuple(f"t{number}" for number in range(taxa))
    data = Characters(names, np.zeros((taxa, 2), np.uint8), ("0", "1"), "binary")
    found = ph.search(data, most=7)
    assert len(found) == {4: 3, 12: 7}.get(taxa, 1)
    assert sorted(found[0].taxa) == sorted(names)
    said = capsys.readouterr().err
    assert ("heuristic" in said, "more trees tie" in said) == (taxa > 3, taxa == 12)


def test_a_time_limit_still_gives_a_tree(capsys):
    _, data = random_case(0, leaves=(30, 31))
    assert sorted(ph.search(data, time_limit=1e-9)[0].taxa) == sorted(data.taxa)
    assert "time ran out" in capsys.readouterr().err


@pytest.mark.parametrize("by", CRITERIA)
def test_ranking(by):
    data = random_data(list("ABCDE"), np.random.default_rng(1), sites=20, states=4)
    trees = every_tree(tuple("ABCDE"))
    scores = [[judged(tree, data, criterion) for criterion in CRITERIA] for tree in trees]
    table, chosen = ph.rank_trees(trees, data, by=by), CRITERIA.index(by)
    assert table["rank"] == sorted(table["rank"])
    for row in table.rows:
        own = scores[row["tree"] - 1]
        assert [row[criterion] for criterion in CRITERIA] == [abs(each[0]) for each in own]
        assert row["rank"] == 1 + sum(other[chosen] < own[chosen] for other in scores)
        beaten = any(other != own and all(map(tuple.__le__, other, own)) for other in scores)
        assert (row["unbeaten"], row["optimal"]) == (not beaten, True)


def test_ranking_names_its_trees_and_the_one_at_fault():
    data = random_data(list("ABCD"), np.random.default_rng(1))
    first, second, _ = every_tree(tuple("ABCD"))
    assert set(ph.rank_trees([replace(first, name="east"), second], data)["tree"]) == {"east", 2}
    twins = [replace(first, name="east"), replace(second, name="east")]
    assert set(ph.rank_trees(twins, data)["tree"]) == {1, 2}
    with pytest.raises(ph.PhyloError, match="tree west: the tree and the data have different"):
        ph.rank_trees({"east": first, "west": every_tree(tuple("ABCE"))[0]}, data)
    with pytest.raises(ph.PhyloError, match="no trees"):
        ph.rank_trees([], data)


def test_weights_of_very_different_sizes():
    _, data = random_case(0, leaves=(12, 13), sites=20)
    heavy, weights = [1, 0] * 10, [1e12, 1e-300] * 10
    found = [ph.search(data, weights=each, most=1)[0] for each in (heavy, weights)]
    assert len({ph.parsimony(tree, data, weights=heavy).score for tree in found}) == 1
