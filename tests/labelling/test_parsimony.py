from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import phylodsl as ph
from phylodsl.core.characters import Characters, Columns
from tests.labelling.naive import (
    brute_force,
    case,
    cheapest,
    checked_sets,
    cost_of,
    leaf_options,
    random_case,
)
from tests.shared import caterpillar, star


def edge_from(data, table):
    return lambda a, b: table[data.states.index(min(a))][data.states.index(min(b))]


def check(found, data, edge):
    tree, free = found.tree, [frozenset([state]) for state in data.states]
    for column, score in enumerate(found.table["score"]):
        assert score == cheapest(tree, leaf_options(tree, data, column), edge, free=free)
        sets = checked_sets(found, data, column)
        assert score == (cost_of(tree, sets, edge) if sets[0] else 0)


@pytest.mark.parametrize("seed", range(10))
def test_equals_brute_force(seed):
    tree, data = random_case(seed, leaves=(1, 6), sites=3)
    for column, score in enumerate(ph.parsimony(tree, data).table["score"]):
        options = leaf_options(tree, data, column)
        assert score == brute_force(tree, options, lambda s: cost_of(tree, s, frozenset.__ne__))


def test_over_sixty_four_states_in_one_column():
    tree, data = random_case(0, leaves=(200, 201), states=150, sites=3, several=0.3)
    data.codes[:, 0] = data.missing
    found = ph.parsimony(tree, data)
    assert len(set(found.states_of(1))) > 64
    assert found.table["score"] == ph.polymorphic_parsimony(tree, either_or(data), 1).table["score"]
    for column in 1, 2:
        assert (
            cost_of(tree, checked_sets(found, data, column), frozenset.__ne__)
            == found.scores[column]
        )
    assert not any(checked_sets(found, data, 0))


def either_or(data):
    return replace(data, sets=tuple(replace(cell, polymorphic=False) for cell in data.sets))


@pytest.mark.parametrize("states", [1, 2, 4, 7, 8, 31, 32, 90])
def test_any_number_of_states(states):
    tree, data = random_case(states, leaves=(30, 40), states=states, sites=8, missing=0.2)
    check(ph.parsimony(tree, data), data, frozenset.__ne__)


@pytest.mark.parametrize("seed", range(15))
def test_ordered_states_and_cost_matrices(seed):
    tree, data = random_case(seed, leaves=(1, 20), states=5, missing=0.3)
    scale = np.arange(len(data.states))
    check(
        ph.parsimony(tree, data, ordered=True), data, edge_from(data, abs(scale[:, None] - scale))
    )
    costs = np.random.default_rng(seed).integers(0, 9, (len(scale),) * 2) * (
        scale[:, None] != scale
    )
    check(ph.parsimony(tree, data, costs=costs), data, edge_from(data, costs))


@pytest.mark.parametrize("labels", [(0, 3), (1, 2, 7), (0, 2, 10, 11, 40)], ids=str)
def test_ordered_numbers_count_the_steps_that_no_cell_has(labels):
    tree, data = random_case(1, leaves=(9, 10), states=len(labels), sites=20, several=0.3)
    data, scale = replace(data, states=tuple(map(str, labels))), np.array(labels)
    found = ph.parsimony(tree, data, ordered=True)
    check(found, data, edge_from(data, abs(scale[:, None] - scale)))
    every = tuple(str(number) for number in range(labels[-1] + 1))
    codes = np.append(scale, np.arange(2 + len(data.sets)) + len(every))[data.codes]
    sets = tuple(replace(cell, states=tuple(labels[s] for s in cell.states)) for cell in data.sets)
    declared = replace(data, states=every, codes=codes.astype(np.uint8), sets=sets)
    assert found.table == ph.parsimony(tree, declared, ordered=True).table
    shortest = [ph.search(each, ordered=True, most=1)[0] for each in (data, declared)]
    assert len({ph.parsimony(each, data, ordered=True).score for each in shortest}) == 1


@pytest.mark.parametrize(("states", "ordered"), [(5, False), (5, True), (40, False), (200, False)])
def test_indices_compare_with_the_best_and_the_worst_tree(states, ordered):
    tree, data = random_case(3, leaves=(8, 9), sites=30, states=states, several=0.5, most=3)
    found = ph.parsimony(tree, data, ordered=ordered)
    worst = ph.parsimony(replace(star(8), names=(None, *tree.taxa)), data, ordered=ordered).scores
    fewest = []
    for column in range(data.sites):
        options = leaf_options(tree, data, column).values()
        cells = [{data.states.index(min(held)) for held in sets} for sets in options]
        used = sorted(set().union(*cells))
        covers = (
            chosen
            for size in range(1, len(cells) + 1)
            for chosen in combinations(used, size)
            if all(cell.intersection(chosen) for cell in cells)
        )
        fewest.append(min(c[-1] - c[0] for c in covers) if ordered else len(next(covers)) - 1)
    assert found.table["extra"] == (found.scores - fewest).tolist()
    assert found.consistency == pytest.approx(sum(fewest) / found.score)
    assert found.retention == pytest.approx((worst.sum() - found.score) / (worst - fewest).sum())


@pytest.mark.parametrize("criterion", ["parsimony", "phylogenetic_number"])
def test_without_conflict_a_constant_character_is_not_the_worst(criterion):
    tree, _ = case("(a,(b,c))")
    data = Characters(tree.taxa, np.array([[0, 0], [0, 1], [0, 1]], np.uint8), ("0", "1"), "binary")
    assert getattr(ph, criterion)(tree, data).worst_first.tolist() == [1, 0]


def test_declared_weights_and_types_apply_and_can_be_ignored():
    tree, data = case("((a,c),(a,(b,c)))")
    data = replace(data, columns=Columns(weights=np.array([2.5]), ordered=np.array([True])))
    declared = ph.parsimony(tree, data)
    assert declared.score == 10
    assert ["weights" in declared.remarks[0], "ordered" in declared.remarks[1]] == [True, True]
    plain = ph.parsimony(tree, data, weights=False, ordered=False)
    assert (plain.score, plain.remarks) == (3, ())
    assert ph.parsimony(tree, data, weights=[3], ordered=[1]).score == 12
    assert ph.compatibility(*case("(a,b)"), weights=[4]).score == 4
    assert ph.phylogenetic_number(tree, data).total == 5
    assert ph.phylogenetic_number(tree, data, weights=[0]).score == 0
    assert ph.polymorphic_parsimony(tree, data, 1).score == 7.5


@pytest.mark.parametrize("criterion", ["parsimony", "compatibility", "phylogenetic_number"])
def test_says_how_it_read_polymorphic_cells(criterion):
    score = getattr(ph, criterion)
    assert '1 polymorphic cell read as "one of these"' in score(*case("(a,ab)")).remarks[0]
    assert score(*case("(a,ab)", polymorphic=False)).remarks == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": [[0, 1]]}, "2 rows of 2 numbers"),
        ({"costs": [[1, 1], [1, 0]]}, "must cost 0"),
        ({"costs": [[0, 1], [1, 0]], "ordered": True}, "not both"),
        ({"ordered": [2]}, "no character 2"),
        ({"weights": [1, 2]}, "weights has 2 entries"),
        ({"weights": [-1]}, "must be from 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ph.PhyloError, match=message):
        ph.parsimony(*case("(a,b)"), **options)


def test_a_caterpillar_of_100_000_leaves():
    tree = caterpillar(100_000)
    codes = np.column_stack([np.arange(100_000) % 2, np.arange(100_000) // 50_000])
    data = Characters(tree.taxa, codes.astype(np.uint8), ("0", "1"), "binary")
    found = ph.parsimony(tree, data)
    assert found.table["score"] == [50_000, 1]
    assert (found.codes[1:] != found.codes[tree.parents[1:]]).sum() == found.score


def test_data_without_any_state_need_no_change():
    tree, data = case("(a,a,a,(a,a))")
    blank = replace(data, states=(), codes=np.zeros_like(data.codes))
    assert ph.parsimony(tree, blank).score == ph.parsimony(tree, blank, costs=[]).score == 0
    assert ph.compatibility(tree, blank).score == 1
