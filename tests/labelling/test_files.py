import json
from dataclasses import replace

import dendropy
import numpy as np
import pytest

import phylodsl as ph
from phylodsl.core.characters import Columns
from phylodsl.formats.export import encode
from tests.labelling.naive import case, random_case

MINIMAL = {
    "format": "phylodsl.labelling",
    "version": 1,
    "score": 1,
    "bound": 1,
    "optimal": True,
    "parents": [None, 0, 0],
    "names": [None, "A", "B"],
    "characters": [{"name": "hand", "score": 1, "bound": 1, "states": [["a"], ["a"], ["b"]]}],
}


@pytest.fixture
def read(tmp_path):
    def read(document):
        (tmp_path / "saved.json").write_text(json.dumps(document))
        return ph.read_labelling(tmp_path / "saved.json")

    return read


@pytest.mark.parametrize(
    "label",
    [
        lambda tree, data: ph.parsimony(tree, data, weights=[0.5, 1, 2, 0, 1, 1]),
        ph.compatibility,
        lambda tree, data: ph.phylogenetic_number(tree, data, "lp", bounds=2),
        lambda tree, data: ph.polymorphic_parsimony(tree, data, 2, loss=0.5),
        lambda tree, data: ph.polymorphic_parsimony(tree, data, 2, "lp"),
        lambda tree, data: ph.polymorphic_parsimony(tree, data, 2, "lifted"),
    ],
)
def test_what_is_saved_is_read_back_whole(label, read):
    tree, data = random_case(0, leaves=(12, 13), states=5, several=0.4)
    data.codes[:, 0] = data.missing
    found = label(replace(tree, lengths=np.arange(tree.nodes) / 4), data)
    again = read(json.loads(encode(found, ".json")))
    assert encode(again, ".json") == encode(found, ".json")
    assert (again.table, again.facts, again.remarks) == (found.table, found.facts, found.remarks)
    assert ph.node_states(again) == ph.node_states(found)
    assert (again.unsure == found.unsure).all()
    assert repr(again) == repr(found)


def test_states_keep_their_descriptions(read):
    tree, data = case("((ab,a),c)")
    data = replace(data, columns=Columns(("teeth",), state_labels=({"a": "flat", "c": "none"},)))
    found = read(json.loads(encode(ph.polymorphic_parsimony(tree, data, 2), ".json")))
    described = ph.node_states(found, 1)["teeth, described"]
    assert [described[leaf] for leaf in tree.leaves] == ["flat & b", "flat", "none"]
    assert list(ph.node_states(found).columns) == ["node", "parent", "name", "teeth"]


def test_a_file_with_only_the_fixed_keys(read):
    found = read(MINIMAL)
    assert (found.score, found.bound, found.optimal, found.tree.taxa) == (1, 1, True, ("A", "B"))
    assert ph.node_states(found, "hand")["hand"] == ["a", "a", "b"]
    assert found.table.rows == [{"character": "hand", "score": 1, "bound": 1, "optimal": True}]
    assert "hand" in repr(found)
    saved = json.loads(encode(found, ".json"))
    assert saved["characters"][0].items() >= MINIMAL["characters"][0].items()
    assert all(saved[key] == value for key, value in MINIMAL.items() if key != "characters")


@pytest.mark.parametrize(
    "junk", [None, "x", -1, 10**400, [], [[1]], [[[[]]]] * 3, {"a": []}], ids=type
)
def test_a_damaged_file_ends_in_our_own_error(junk, read):
    whole = json.loads(encode(ph.parsimony(*case("(a,?)")), ".json"))
    damaged = [{**whole, key: junk} for key in whole]
    character = whole["characters"][0]
    damaged += [{**whole, "characters": [{**character, key: junk}]} for key in character]
    refused = 0
    for document in damaged:
        try:
            repr(read(document))
        except ph.PhyloError as error:
            refused += "saved.json" in error.message
    assert refused >= 8


def test_the_annotated_tree_and_the_table_keep_characters_with_one_name_apart():
    tree, data = case("((ab,ab),?,c)")
    data = replace(data, codes=np.tile(data.codes, 2), columns=Columns(names=("hand", "hand")))
    found = ph.polymorphic_parsimony(tree, data, 2)
    parsed = dendropy.Tree.get(data=encode(found, ".nex").decode(), schema="nexus")
    assert parsed.seed_node.child_nodes()[0].annotations.values_as_dict() == {
        "hand#1": "a&b",
        "hand#2": "a&b",
    }
    assert list(ph.node_states(found).columns) == ["node", "parent", "name", "hand#1", "hand#2"]
    assert found.unsure[:, 0].tolist() == [False, False, True, False]
    assert encode(found, ".csv").decode("utf-8-sig").startswith("character,score,bound,optimal")


def test_fields_and_characters_that_are_not_there():
    found = ph.parsimony(*case("(a,b)"))
    with pytest.raises(ph.PhyloError, match="has no load"):
        _ = found.load
    with pytest.raises(ph.PhyloError, match="no character 2"):
        ph.node_states(found, 2)
