from dataclasses import replace

import numpy as np
import pytest

import phylodsl as p
from phylodsl.core.characters import Characters, Columns, StateSet, from_cells
from phylodsl.core.errors import PhyloError
from phylodsl.core.met.unobserved import choose
from tests.model.naive import matrix


def text(data):
    symbols = [*data.states, "?", "-"]
    symbols += [
        ("&" if c.polymorphic else "/").join(data.states[s] for s in c.states) for c in data.sets
    ]
    return [" ".join(symbols[code] for code in row) for row in data.codes]


@pytest.fixture
def words():
    rows = ["a a&b x", "a c x/y", "b b ?", "c ? z"]
    cells = [[(tuple(c[::2].strip("?")), "&" in c) for c in row.split()] for row in rows]
    columns = Columns(
        names=("hand", "small", "dog"),
        weights=np.array([1.0, 2, 3]),
        annotations={"field": ("body", "size", "animal")},
        sets={"nouns": np.array([0, 2])},
    )
    return from_cells("ABCD", cells, columns)


def test_binarize_keeps_polymorphic_uncertain_and_missing_cells_apart(words):
    presence = p.binarize(words)
    assert text(presence) == [
        "1 0 0 1 1 0 1 0 0",
        "1 0 0 0 0 1 ? ? 0",
        "0 1 0 0 1 0 ? ? ?",
        "0 0 1 ? ? ? 0 0 1",
    ]
    assert presence.kind == "binary" and not presence.complete
    assert presence.columns.names[2:4] == ("hand:c", "small:a")
    assert presence.columns.groups == ("hand",) * 3 + ("small",) * 3 + ("dog",) * 3
    assert presence.columns.weights.tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert presence.columns.annotations["field"][3] == "size"


@pytest.mark.parametrize("states", [3, 40, 300])
def test_binarize_equals_a_loop(states):
    codes = np.random.default_rng(states).integers(0, states + 2, (30, 20))
    labels, width = tuple(map(str, range(states))), np.min_scalar_type(states + 1)
    data = p.Characters(tuple(f"t{n}" for n in range(30)), codes.astype(width), labels, "classes")
    expected = [
        np.where(column >= states, 2, column == state)
        for column in codes.T
        for state in np.unique(column[column < states])
    ]
    assert (expected == p.binarize(data).codes.T).all()


def test_characters_with_one_name_stay_separate_groups(words):
    twice = p.binarize(p.select(words, columns=[1, 1]))
    assert set(twice.columns.groups) == {"hand#1", "hand#2"}


def test_ry_coding_resolves_what_it_can():
    codes = np.array([[0, 1, 2, 3, 4, 5, 6, 7]], np.uint8)
    sets = (StateSet((0, 2), False), StateSet((0, 1), False))
    dna = p.Characters(("A",), codes, tuple("ACGT"), "dna", sets)
    assert text(p.recode(dna, "RY")) == ["R Y R Y ? - R R/Y"]
    assert p.recode(dna, {"A": 0, "G": 0, "C": 1, "T": 1}).kind == "binary"


def test_recoding_by_a_map(words):
    recoded = p.recode(words, {"b": "?", "y": "?", "z": "a"})
    assert text(recoded) == ["a a x", "a c ?", "? ? ?", "c ? a"]
    with pytest.raises(PhyloError, match="no state q"):
        p.recode(words, {"q": "a"})
    with pytest.raises(PhyloError, match="only DNA"):
        p.recode(words, "RY")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": [3, "hand"]}, ("dog", "hand")),
        ({"columns": "nouns"}, ("hand", "dog")),
        ({"without_columns": ["small"]}, ("hand", "dog")),
        ({"where": {"field": ["size", "animal"]}}, ("small", "dog")),
        ({"most_missing": 0.2}, ("hand",)),
        ({"without": ["D"], "variable": True}, ("hand", "small")),
    ],
)
def test_selecting_columns(words, options, names):
    assert p.select(words, **options).columns.names == names


def test_selecting_taxa_and_groups(words):
    chosen = p.select(p.binarize(words), taxa=["D", "A"], columns="small")
    assert chosen.taxa == ("D", "A") and text(chosen) == ["? ? ?", "1 1 0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": [0]}, "from 1 to 3"),
        ({"columns": "hands"}, "did you mean hand"),
        ({"where": {"field": "bodi"}}, "did you mean body"),
        ({"without": list("ABCD")}, "no taxon"),
        ({"without_columns": [1, 2, 3]}, "no column is left"),
    ],
)
def test_bad_selections_say_why(words, options, message):
    with pytest.raises(PhyloError, match=message):
        p.select(words, **options)


def test_variable_sites_stay_conditioned_when_fewer_taxa_or_states_make_some_constant():
    snps = matrix({"A": "AAC", "B": "ACC", "C": "GCT"}, "ACGT", "dna")
    for data in (snps, p.prune(snps, ["A", "B"]), p.recode(snps, "RY")):
        assert choose(data) == "constant"


def test_dropping_constant_columns_makes_a_sample_incomplete():
    data = replace(matrix({"A": "001", "B": "011"}), complete=True)
    assert p.select(data, columns=[1, 2]).complete
    assert choose(p.select(data, variable=True)) == "constant"


def test_characters_are_made_from_lists_and_any_whole_numbers():
    data = Characters(["a", "b"], [[0, 1, 2], [1, 1, 0]], ["0", "1"], "binary")
    assert (data.taxa, data.states, data.codes.dtype) == (("a", "b"), ("0", "1"), np.uint8)
    assert p.recode(data, {0: 1, 1: 0}).codes.tolist() == [[1, 0, 2], [0, 0, 1]]
    assert p.select(data, columns=3).codes.tolist() == [[2], [0]]
    with pytest.raises(PhyloError, match="is empty"):
        p.recode(data, {"0": ""})


@pytest.mark.parametrize(
    ("codes", "states", "kind", "cause"),
    [
        ([[0.5]], "01", "binary", "whole numbers"),
        ([[-1]], "01", "binary", "a missing cell is 2"),
        ([[256]], "01", "binary", "a missing cell is 2"),
        ([[0]], "01", "DNA", "did you mean dna"),
        ([[0]], "TGCA", "dna", "states A, C, G, T"),
        ([[0]], "012", "binary", "states 0, 1, not"),
        ([[0]], "aa", "shared", "repeated state"),
    ],
)
def test_characters_that_contradict_themselves_are_refused(codes, states, kind, cause):
    with pytest.raises(PhyloError, match=cause):
        Characters(["a"], codes, states, kind)
