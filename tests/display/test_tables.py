import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import phylodsl as p
from phylodsl import PhyloError, Table
from phylodsl.core.tables.cells import Cells
from phylodsl.runtime.codec import decode, encode

SWEEP = Table(
    {
        "sites": (10, 10, 10, 10, 100, 100, 100, 100),
        "method": ("pac", "pac", "ml", "ml") * 2,
        "repeat": (1, 2) * 4,
        "distance": (0.8, 0.6, 0.5, None, 0.3, 0.1, 0.2, 0.1),
        "right": (False, False, True, None, True, False, True, True),
        "error": (None, None, None, "it failed", None, None, None, None),
    }
)

numbers = st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30)


@given(numbers)
def test_list_functions_agree_with_the_standard_library(values):
    assert p.mean(values) == pytest.approx(statistics.fmean(values))
    assert p.median(values) == statistics.median(values)
    assert p.sd(values) == pytest.approx(statistics.stdev(values), abs=1e-8)
    assert (p.min(values), p.max(values)) == (min(values), max(values))
    assert p.sort(values, descending=True) == sorted(values, reverse=True)


def test_number_functions():
    assert (p.min(2, 1), p.max(2, 1), p.abs(-3), p.sqrt(9), p.exp(0)) == (1, 2, 3, 3, 1)
    assert (p.log(math.e), p.log(1000, 10), p.log(8, 2)) == (1, 3, 3)
    assert [p.round(2.5), p.round(-2.5), p.round(2.675, 2), p.round(1250, -2)] == [
        3,
        -3,
        2.68,
        1300,
    ]
    assert p.round(1e300, 2) == 1e300
    assert p.sum([True, True, 10**20]) == 10**20 + 2
    assert p.mean([math.inf, 1]) == math.inf


def test_nan_leaves_a_column_its_kind():
    def table(gap):
        return Table({"won": [False, False, gap], "name": ["a", gap, "b"], "none": [gap] * 3})

    with_nan, with_none = table(math.nan), table(None)
    assert p.summarise(with_nan, "won") == p.summarise(with_none, "won")
    assert p.summarise(with_nan, "won")["high"] == [pytest.approx(0.65762)]
    assert len(p.filter(with_nan, "none", excluding="a")) == 3
    with pytest.raises(PhyloError, match="holds text"):
        p.filter(with_nan, "name", equals=1)
    assert p.plot(with_nan, x="name", y="won").content.points["x"] == ["a"]
    assert p.mean(list(np.array([math.nan, 3, 1]))) == 2


def test_nan_in_a_list_is_an_empty_cell():
    cells = np.array([math.nan, 3, 1, 2])
    assert (p.min(cells), p.max(cells), p.median(cells), p.mean(cells)) == (1, 3, 2, 2)
    with pytest.raises(PhyloError, match="must be a number, not nan"):
        p.round(math.nan)


def test_a_column_with_failed_rows_is_a_usable_list(capsys):
    assert p.mean(SWEEP["distance"]) == pytest.approx(2.6 / 7)
    assert "leaves out 1 empty cell of 8" in capsys.readouterr().err
    assert (p.sum(SWEEP["right"]), p.max(SWEEP["distance"])) == (4, 0.8)


@pytest.mark.parametrize(
    ("column", "condition", "distances"),
    [
        ("method", {"equals": "ml"}, [0.5, None, 0.2, 0.1]),
        ("distance", {"equals": [0.8, 0.3]}, [0.8, 0.3]),
        ("distance", {"excluding": [0.1, 0.2, 0.3]}, [0.8, 0.6, 0.5, None]),
        ("distance", {"above": 0.2, "at_most": 0.6}, [0.6, 0.5, 0.3]),
        ("distance", {"at_least": 0.2, "below": 0.6}, [0.5, 0.3, 0.2]),
        ("right", {"equals": False}, [0.8, 0.6, 0.1]),
        ("right", {}, [0.5, 0.3, 0.2, 0.1]),
        ("error", {}, [None]),
    ],
)
def test_filter(column, condition, distances):
    assert p.filter(SWEEP, column, **condition)["distance"] == distances


def test_a_misspelt_value_is_noted(capsys):
    empty = p.filter(SWEEP, "method", equals="ML")
    assert (len(empty), list(empty.columns)) == (0, list(SWEEP.columns))
    assert "did you mean ml?" in capsys.readouterr().err


def test_sort_is_stable_and_puts_empty_cells_last():
    assert p.sort(SWEEP, "distance")["method"][:2] == ["pac", "ml"]
    assert p.sort(SWEEP, "distance", descending=True)["distance"][-3:] == [0.1, 0.1, None]
    assert p.sort(SWEEP, ["method", "sites"])["distance"][:4] == [0.5, None, 0.2, 0.1]
    assert p.sort(["b", "C", "a"]) == ["a", "b", "C"]


SCALARS = [
    st.integers(-3, 3),
    st.integers(2**53, 2**53 + 2) | st.just(10**400),
    st.floats(allow_nan=False),
    st.booleans(),
    st.sampled_from(["a", "B", "b", ""]),
    st.none(),
]
columns = st.lists(st.sampled_from(SCALARS), min_size=1, max_size=3).flatmap(
    lambda kinds: st.lists(st.one_of(kinds), max_size=12)
)


def spellings(cells):
    """One column, held in each way that can hold it."""
    yield cells
    yield Cells(["unused", *cells[::-1]], np.arange(len(cells), 0, -1))
    if len(set(map(type, cells))) == 1:
        yield np.array(cells)
        yield list(np.array(cells))


def place(cell):
    if isinstance(cell, str):
        return 1, cell.casefold(), cell
    return (2,) if cell is None else (0, cell)


@given(columns, st.one_of(SCALARS[:3]))
def test_verbs_agree_with_plain_python_however_a_column_is_held(cells, limit):
    def rows(test):
        return [row for row, cell in enumerate(cells) if test(cell)]

    for held in spellings(cells):
        table = Table({"v": held, "row": range(len(cells)), "half": np.arange(len(cells)) % 2})
        ranked = sorted(range(len(cells)), key=lambda row: (row % 2, place(cells[row])))
        assert p.sort(table, ["half", "v"])["row"] == ranked
        assert p.filter(table, "v")["row"] == rows(lambda c: c not in (None, "") and c is not False)
        wanted = [cell for cell in cells[:2] if cell is not None]
        assert p.filter(table, "v", equals=wanted)["row"] == rows(wanted.__contains__)
        if not any(isinstance(cell, str) for cell in cells):
            above = rows(lambda cell: cell is not None and cell > limit)
            assert p.filter(table, "v", above=limit)["row"] == above
        summary = p.summarise(table, "row", by="v")
        assert summary["v"] == list(dict.fromkeys(cells))
        assert summary["n"] == [cells.count(cell) for cell in dict.fromkeys(cells)]


@pytest.mark.parametrize("rows", [3, 40_000])
def test_cells_keep_their_classes_through_verbs_and_the_cache(rows):
    mixed = [1, 1.0, True, None, "1", 10**30, p.Estimate(1.0, False, 0.1)]
    given = {
        "count": np.arange(rows),
        "share": np.ones(rows),
        "fine": np.ones(rows, bool),
        "mixed": Cells(mixed, np.arange(rows) % 7),
    }
    table = decode(encode(p.sort(Table(given, "caption"), "count"), 10**9))
    assert table == Table(given, "caption")
    assert [type(cell) for cell in table.rows[0].values()] == [int, float, bool, int]
    assert list(map(type, table["mixed"][:7])) == list(map(type, mixed[:rows]))


def test_columns_must_be_equally_long():
    with pytest.raises(PhyloError, match="unequal length"):
        Table({"a": [1], "b": [1, 2]})


def test_a_summary_is_accurate_at_any_scale():
    (row,) = p.summarise(Table({"v": [0.1] * 10}), "v").rows
    assert (row["mean"], row["sd"]) == (0.1, 0)
    for values in [1e-200, 3e-200], [1e200, 3e200], [1e12 + 1, 1e12 + 2, 1e12 + 4]:
        (sd,) = p.summarise(Table({"v": values}), "v")["sd"]
        assert sd == pytest.approx(statistics.stdev(values), rel=1e-6, abs=0)


def test_head_and_columns():
    assert p.head(p.columns(SWEEP, ["method", "sites"]), 1).rows == [{"method": "pac", "sites": 10}]
    assert len(p.head(SWEEP, 100)) == 8
    assert p.head([1, 2, 3], 2) == [1, 2]


@given(st.lists(st.integers(-999, 999), min_size=2, unique=True), st.sampled_from([0.5, 0.95]))
def test_intervals_are_students(values, confidence):
    (row,) = p.summarise(Table({"v": tuple(values)}), "v", confidence=confidence).rows
    expected = stats.ttest_1samp(values, 0).confidence_interval(confidence)
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.booleans(), min_size=2))
def test_intervals_of_shares_are_wilsons(values):
    (row,) = p.summarise(Table({"v": tuple(values)}), "v").rows
    expected = stats.binomtest(sum(values), len(values)).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected), abs=1e-9)


def test_a_summary_counts_the_failed_rows():
    summary = p.summarise(SWEEP, "distance", by=["method", "sites"])
    assert list(summary.columns) == ["method", "sites", "n", "mean", "sd", "low", "high", "empty"]
    assert summary["mean"] == pytest.approx([0.7, 0.5, 0.2, 0.15])
    assert (summary["n"], summary["empty"]) == ([2, 1, 2, 2], [0, 1, 0, 0])
    assert summary["low"][1] is None


def test_a_summary_can_add_up_its_groups():
    summary = p.summarise(SWEEP, ["distance", "right"], by=["method", "sites"], total=True)
    assert list(summary.columns)[2:6] == ["measure", "n", "total", "mean"]
    assert summary["total"] == pytest.approx([1.4, 0.5, 0.4, 0.3, 0, 1, 1, 2])


def test_a_summary_covers_what_was_yielded_and_says_what_it_pools(capsys):
    summary = p.summarise(SWEEP, by="method")
    assert summary["measure"] == ["distance", "distance", "right", "right"]
    assert "differ in sites" in capsys.readouterr().err


def test_a_group_named_like_a_statistic_is_kept():
    summary = p.summarise(Table({"n": (5, 5, 7), "v": (1, 3, 4)}), "v", by="n")
    assert (summary["n"], summary["n_"], summary["mean"]) == ([5, 7], [2, 1], [2, 4])


@pytest.mark.parametrize(
    ("call", "words", "argument"),
    [
        (lambda: p.filter(SWEEP, "site", above=1), "did you mean sites?", "column"),
        (lambda: p.filter(SWEEP, "sites", equals="10"), "leave out the quotes", "equals"),
        (lambda: p.filter(SWEEP, "method", equals=1), "in quotes", "equals"),
        (lambda: p.filter(SWEEP, "method", below=1), "does not hold numbers", "below"),
        (lambda: p.sort(SWEEP, "nothing"), "no column nothing", "by"),
        (lambda: p.sort([[1], [2]]), "can be compared", "items"),
        (lambda: p.summarise(SWEEP, "method"), "does not hold numbers", "column"),
        (lambda: p.mean([]), "at least 1 number", "list"),
        (lambda: p.sd([1]), "at least 2 numbers", "list"),
        (lambda: p.log(0), "above 0", "number"),
        (lambda: p.sqrt(-1), "at least 0", "number"),
        (lambda: p.exp(1000), "too large", "number"),
    ],
)
def test_bad_calls_name_their_cause(call, words, argument):
    with pytest.raises(PhyloError) as caught:
        call()
    assert words in str(caught.value)
    assert caught.value.argument == argument
