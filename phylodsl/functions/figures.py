"""Figures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from phylodsl.core.errors import PhyloError
from phylodsl.functions.declare import function
from phylodsl.functions.tables import Confidence, Names, as_list
from phylodsl.functions.types import Between, Column, kind_of

if TYPE_CHECKING:
    from phylodsl.core.characters import Characters
    from phylodsl.core.labelling.result import Labelling
    from phylodsl.core.met.model import Met
    from phylodsl.core.table import Table
    from phylodsl.core.tree import Tree
    from phylodsl.display.figure import Figure


@function
def plot(
    value: Tree | Met | Labelling | Characters | Table,
    other: Tree | Met | Characters | None = None,
    *,
    x: Column | None = None,
    y: Column | None = None,
    by: Names | None = None,
    log: Literal["auto", "none", "x", "y", "both"] = "auto",
    confidence: Confidence = 0.95,
    character: str | int | Sequence[str | int] | None = None,
    layout: Literal["auto", "rectangular", "circular"] = "auto",
    labels: Sequence[str] | None = None,
    names: bool = True,
    title: str | None = None,
    width: Annotated[float, Between(50, 2000)] | None = None,
    font: str | None = None,
) -> Figure:
    """A figure, to export as .svg, .pdf or .png. What it shows follows from what it is given.

    - `plot(tree)`: the tree, with its lengths and supports. For a model's, use `plot(fit.tree)`.
    - `plot(met)`: the gains and losses to be expected on each edge at one site; `plot(met, data)`:
      those in the data, as `events` counts them. With more than two states, or without a root,
      it shows all changes alike.
    - `plot(labelling)`: each state's components in colour, for the worst characters, or for up to
      8 that `character` gives by name or by position.
    - `plot(tree, data)`: the tree beside the matrix; `plot(data)`: the matrix alone.
    - `plot(tree, other)`: two trees or models face to face, with the splits in conflict marked.
      `labels` names the two.
    - `plot(covariances(data))`: a heat map of a square table; `plot(table, tree)` puts its rows in
      the order of a tree.
    - `plot(table, x = "sites", y = "distance", by = "method")`: for each group, the mean of `y` at
      each `x`, with its `confidence` interval as in `summarise`. Rows with an empty cell, such as
      failed ones, are left out and counted. An axis whose values grow by ratios is logarithmic,
      unless `log` says otherwise. `labels` names the two axes, and then the legend.

    Trees, models and labellings of over 150 leaves go around a circle, unless `layout` says
    otherwise. A figure grows to keep its taxa's names at 5 points or more; with `names = false`, or
    over 1,000 taxa, it has none, and fits a page. `width` is the width to aim for, in millimetres.
    `font` names an installed font, for scripts that the usual one, DejaVu Sans, lacks.

    The limits are 20,000 leaves, 5,000 taxa in a heat map, and 24 curves.
    """
    from phylodsl.display.figure import Figure

    options = {
        "x": x,
        "y": y,
        "by": as_list(by) or None,
        "log": None if log == "auto" else log,
        "confidence": None if confidence == 0.95 else confidence,
        "character": as_list(character) or None,
        "layout": None if layout == "auto" else layout,
        "labels": labels,
    }
    given = {name: option for name, option in options.items() if option is not None}
    return Figure(_content(value, other, given), title, width, font, names)


def _content(value: Any, other: Any, options: dict[str, Any]) -> Any:
    from phylodsl.display import charts, contents

    kinds = [kind_of(type(each)) for each in (value, other) if each is not None]

    def taking(*names: str) -> dict[str, Any]:
        if stray := [name for name in options if name not in names]:
            message = f"{stray[0]} does not apply to plot({', '.join(kinds)})"
            raise PhyloError(message, "leave it out", stray[0])
        return options

    match kinds:
        case ["tree"]:
            return contents.phylogram(value, **taking("layout"))
        case ["met"] | ["met", "characters"]:
            return contents.changes(value, other, **taking("layout"))
        case ["labelling"]:
            return contents.components(value, **taking("character", "layout"))
        case ["tree", "characters"]:
            return contents.matrix(other, value, **taking())
        case ["characters"] | ["characters", "tree" | "met"]:
            return contents.matrix(value, _tree(other), **taking())
        case ["tree" | "met", "tree" | "met"]:
            return contents.tanglegram(_tree(value), _tree(other), **taking("labels"))
        case ["table"] if options.keys() & {"x", "y"}:
            return charts.curves(value, **taking("x", "y", "by", "log", "confidence", "labels"))
        case ["table"] | ["table", "tree" | "met"]:
            heat_map = charts.heat_map(value, _tree(other))
            taking()
            return heat_map
    raise PhyloError(f"there is no figure of {' with '.join(kinds)}", "plot each alone", "other")


def _tree(value: Any) -> Any:
    return getattr(value, "measured_tree", value)
