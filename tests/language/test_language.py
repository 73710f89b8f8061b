"""What scripts mean."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phylodsl.language.checker import check
from phylodsl.language.parser import build_parser
from phylodsl.language.source import Source

TOUR = Path(__file__).with_name("tour.phy")


def value_of(expression):
    return check(Source(Path("study.phy"), f"print {expression}")).effects[0].step.value


def test_the_grammar_has_no_conflicts():
    assert build_parser(strict=True).parse("print 1", start="study")


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3", 7),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2", 512),
        ("2 ^ -1", 0.5),
        ("7 / 2", 3.5),
        ("10 - 2 - 3", 5),
        ("1e6", 1_000_000),
        ("1.5e3", 1500.0),
        ("20_000", 20_000),
        ("1..1 + 2", [1, 2, 3]),
        ("not 1 > 2 and true", True),
        ("true or false and false", True),
        ('["A": "R", "G": "R"]["G"]', "R"),
        ("[[1, 2], [3, 4]][2][1]", 3),
        ("[1, 2] + [3,]", [1, 2, 3]),
        ('"a" + "b" < "b"', True),
        (r'"C:\new \"x\" #"', 'C:\\new "x" #'),
        ("[1,\n  2 # two\n]", [1, 2]),
    ],
)
def test_expressions(expression, value):
    found = value_of(expression)
    assert (found, type(found)) == (value, type(value))


ARITHMETIC = st.recursive(
    st.integers(0, 9).map(str),
    lambda inner: st.one_of(
        inner.map("({})".format),
        inner.map("-{}".format),
        st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join),
    ),
    max_leaves=12,
)


@given(ARITHMETIC)
def test_arithmetic_agrees_with_python(expression):
    assert value_of(expression) == eval(expression)


def test_the_tour_runs(folder):
    assert folder.values(TOUR.read_text()) == ["E", 3, True]
    saved = json.loads((folder.path / "results/truth.json").read_text())
    matrices = dict(zip(saved["names"], saved["classes"][0]["matrices"], strict=True))
    assert saved["classes"][0]["root"] == [0.7, 0.3]
    assert matrices["A"] == [[0.9, 0.1], [0.02, 0.98]]
    assert matrices["B"] == [[0.95, 0.05], [0.05, 0.95]]
    above = saved["parents"][saved["names"].index("E")]
    assert saved["classes"][0]["matrices"][above] == [[0.8, 0.2], [0.1, 0.9]]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("  ", "\t").replace(" = ", "\u00a0= ").encode(),
        lambda text: ("\n\n" + text.replace("\n", "  \n\n").rstrip()).encode(),
    ],
    ids=["crlf", "cr", "mark", "tabs", "blank lines"],
)
def test_a_script_may_be_saved_in_any_usual_way(folder, saved):
    folder.script.write_bytes(saved(TOUR.read_text()))
    assert folder.values() == ["E", 3, True]


def test_names_may_begin_with_keywords_and_be_used_early(folder):
    text = "print letter + notes + total\nlet letter = 1\nlet notes = 2\nlet total = sum(1..3)"
    assert folder.values(text) == [9]


def test_functions_and_options_have_their_own_names(folder):
    assert folder.values("tree t = (A, (B, C));\nlet rf = rf(t, t)\nprint rf") == [0]
    assert folder.values("tree t = (A, B);\nprint random_met(tree = t).taxa") == [["A", "B"]]


def test_labels_and_cells_are_text(folder):
    text = """
        let A = 1
        tree t = [&R] ((007:1.5, 'it''s'),  # a comment; with a semicolon
                       ("x;y", A)[a=b]);
        characters c {
          taxon | 1e3
          007   | 01
          tree  | 1
        }
        print t.taxa, c.taxa, c.states
    """
    assert folder.values(text) == [["007", "it's", "x;y", "A"], ["007", "tree"], ["01", "1"]]


def test_a_met_declared_as_a_tree_is_a_tree(folder):
    [tree] = folder.values("tree t = random_met(random_tree(3))\nprint t")
    assert "classes" not in tree


def test_a_long_chain_of_declarations(folder):
    lines = [f"let a{i} = a{i - 1} + 1" for i in range(3000, 0, -1)]
    assert folder.values("\n".join(["print a3000", *lines, "let a0 = sum([1])"])) == [3001]


def test_set_replaces_params_by_their_type(folder):
    text = 'param n = 1\nparam name = "x"\nparam sizes = [1]\nprint n * 2, name, sizes'
    options = ["--set", "n=1e3", "--set", "name=007", "--set", "sizes=2..3"]
    assert folder.values(text, *options) == [2000, "007", [2, 3]]
    for wrong, said in [("m=1", "no param m"), ("n=many", "must be an integer"), ("n", "no value")]:
        result = folder.call("run", "--set", wrong)
        assert (result.exit_code, result.stdout) == (2, "")
        assert said in result.stderr


def test_a_bad_value_found_at_run_time_points_at_its_line(folder):
    folder.write(
        "met m on random_tree(3) {\n root = 0.5\n edges = flips(0, 0)\n edge Z = flips(0, 0)\n}\n"
        "print m"
    )
    result = folder.call("run")
    assert result.exit_code == 1
    assert "study.phy:4:2: error: the tree has no taxon Z" in result.stderr


def test_a_script_cannot_reach_into_python(folder):
    folder.write("let items = [] + [random_tree(3), 1]\nprint items[1].__class__")
    result = folder.call("run")
    assert result.exit_code != 0
    assert "has no field __class__" in result.stderr


def test_check_loads_no_heavy_library():
    code = (
        "import sys, pathlib, phylodsl.cli.app\n"
        f"phylodsl.cli.app.Request(pathlib.Path({str(TOUR)!r}))\n"
        "print(*{'numpy', 'numba', 'scipy', 'matplotlib', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_rule_under_the_header_is_no_taxon(folder):
    text = "characters c {\n taxon | a\n ------|---\n A | 1\n B | 0\n}\nprint c.taxa"
    assert folder.values(text) == [["A", "B"]]
