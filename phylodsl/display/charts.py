"""From tables to what their figures show."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.notes import note
from phylodsl.core.table import Table
from phylodsl.core.tables.cells import Cells
from phylodsl.core.tables.queries import where
from phylodsl.core.tables.summaries import floats, grouped, summary
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree
from phylodsl.display.describe import is_square
from phylodsl.display.figure import Curves, HeatMap, Log
from phylodsl.display.text import cell_text

MOST_CURVES, MOST_CATEGORIES, MOST_TAXA = 24, 100, 5000


def curves(
    table: Table,
    x: str | None = None,
    y: str | None = None,
    by: Sequence[str] = (),
    log: Log = "auto",
    confidence: float = 0.95,
    labels: Sequence[str] = (),
) -> Curves:
    """The mean of `y` at each `x`, for each group."""
    if x is None or y is None:
        hint = f"the columns are {listing(table.columns)}"
        raise PhyloError("to plot a table, name both its columns x and y", hint, "value")
    if len(labels) > 3:
        raise PhyloError("give labels for x, y and the legend, at most", argument="labels")
    points, remark = _points(table, x, y, by, confidence)
    _check(points, x, y, log)
    titles = [name.replace("_", " ").strip() for name in (x, y, ", ".join(by))]
    across, up, legend = *labels, *titles[len(labels) :]
    return Curves(points, (across, up, legend if by else ""), log, remark.strip())


def _points(
    table: Table, x: str, y: str, by: Sequence[str], confidence: float
) -> tuple[Table, str]:
    """The points, and a sentence on what they are. A summary's own intervals are kept."""
    xs, ys = table.cells(x, "x"), table.numeric(y, "y")
    usable = np.isfinite(floats(ys))
    if xs.holds_numbers:
        usable &= np.isfinite(floats(xs))
    else:
        usable &= where(xs, lambda at: at is not None and at == at)
    if not usable.any():
        raise PhyloError(f"no row of the table has a finite {y} to draw", argument="y")
    members = grouped(table, [*by, x])
    rows = usable.nonzero()[0]
    kept = ys if usable.all() else ys.take(rows)
    n, _, mean, _, low, high = summary(
        kept, members._replace(of_row=members.of_row[rows]), confidence
    )
    remark = _intervals(n[n > 0].tolist(), confidence)
    if y == "mean" and {"low", "high"} <= table.columns.keys():
        if len(n) < len(table):
            hint = "name their groups in by"
            raise PhyloError(f"the summary has several rows for one {x}", hint, "by")
        low, high = (floats(table.numeric(end, "y")) for end in ("low", "high"))
        remark = f"{table.caption or y}."
    if skipped := len(table) - len(rows):
        left_out = f"{plural(skipped, 'row')} with no finite value"
        note(f"the figure of {y} leaves out {left_out}, of {len(table):,}")
        remark += f" Left out: {left_out}."
    first = table.take(members.first_rows)
    keys = zip(*(_names(first[name]) for name in by), strict=True)
    group = Cells(map(", ".join, keys) if by else [""] * len(n))
    points = {"x": first.columns[x], "group": group, "n": n, "mean": mean, "low": low, "high": high}
    return Table(points).take(n.nonzero()[0]), remark


def _names(cells: list[Any]) -> list[str]:
    """Briefly, unless that would join the curves of two groups."""
    names = [cell_text(cell) or "(empty)" for cell in cells]
    return names if len(set(names)) >= len(set(cells)) else list(map(repr, cells))


def _check(points: Table, x: str, y: str, log: Log) -> None:
    if (count := len(set(points["group"]))) > MOST_CURVES:
        message = f"a figure shows at most {MOST_CURVES} curves, not {count:,}"
        raise PhyloError(message, "filter the table, or group it by another column", "by")
    numeric = points.columns["x"].holds_numbers
    if not numeric and (count := len(set(points["x"]))) > MOST_CATEGORIES:
        message = f"a figure shows at most {MOST_CATEGORIES} categories, not {count:,}"
        raise PhyloError(message, "filter the table, or take its head", "x")
    if log in ("x", "both") and not (numeric and min(points["x"]) > 0):
        raise PhyloError(f"a logarithmic axis needs every {x} to be above 0", argument="log")
    if log in ("y", "both") and min(points["mean"]) <= 0:
        raise PhyloError(f"a logarithmic axis needs every mean {y} to be above 0", argument="log")


def _intervals(counts: list[int], confidence: float) -> str:
    if max(counts) == 1:
        return ""
    rows = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
    return f"Means with {100 * confidence:g}% confidence intervals, n = {rows}."


def heat_map(table: Table, tree: Tree | None = None) -> HeatMap:
    """A square table, whose first column names the others."""
    first, *names = table.columns or [""]
    if not is_square(table):
        hint = f'as in x = "{first}"; the columns are {listing(table.columns)}'
        raise PhyloError("to plot a table, name its columns x and y", hint, "value")
    if len(names) > MOST_TAXA:
        message = f"a heat map shows at most {MOST_TAXA:,} taxa, not {len(names):,}"
        raise PhyloError(message, "keep the taxa of interest with select(...)", "value")
    if tree:
        match_taxa(tree.taxa, names, ("the tree", "the table"))
    values = np.array([floats(table.columns[name]) for name in names]).T
    return HeatMap(tree, tuple(names), values, table.caption or "")
