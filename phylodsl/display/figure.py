"""What a figure shows. These values only describe it: `drawing.render` makes the bytes."""

from dataclasses import dataclass
from typing import Literal

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.characters import Characters
from phylodsl.core.table import Table
from phylodsl.core.tree import Tree
from phylodsl.core.value import Value
from phylodsl.display.blocks import Block, Line
from phylodsl.display.text import safe

Log = Literal["auto", "none", "x", "y", "both"]


@dataclass(frozen=True, eq=False, repr=False)
class Phylogram(Value):
    tree: Tree
    circular: bool


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Value):
    tree: Tree
    circular: bool
    amounts: dict[str, Floats]
    """One or two series, such as gains and losses, each with an entry for every node."""
    meaning: str
    remark: str


@dataclass(frozen=True, eq=False, repr=False)
class Painting(Value):
    """One character's labelling: `holds[node, state]`, and which leaves were `observed`."""

    name: str
    verdict: str
    states: tuple[str, ...]
    meanings: dict[str, str]
    """What the data file says that states stand for."""
    holds: Bools
    observed: Bools
    components: Ints
    """How many each state has. States with more come first."""


@dataclass(frozen=True, eq=False, repr=False)
class Components(Value):
    tree: Tree
    circular: bool
    paintings: tuple[Painting, ...]
    states: tuple[str, ...]
    """Those of all the paintings."""
    remark: str


@dataclass(frozen=True, eq=False, repr=False)
class Matrix(Value):
    tree: Tree | None
    data: Characters


@dataclass(frozen=True, eq=False, repr=False)
class Tanglegram(Value):
    left: Tree
    right: Tree
    labels: tuple[str, str]
    conflicts: tuple[Bools, Bools]
    """For each node of each tree, whether the other tree lacks the split above it."""


@dataclass(frozen=True, eq=False, repr=False)
class HeatMap(Value):
    tree: Tree | None
    taxa: tuple[str, ...]
    values: Floats
    meaning: str


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Value):
    points: Table
    """The columns x, group, mean, low, high and n."""
    labels: tuple[str, str, str]
    """Of the two axes and the legend."""
    log: Log
    remark: str


@dataclass(frozen=True, eq=False, repr=False)
class Figure(Value):
    content: Phylogram | Changes | Components | Matrix | Tanglegram | HeatMap | Curves
    title: str | None = None
    width: float | None = None
    """In millimetres."""
    font: str | None = None
    names: bool = True

    @property
    def subject(self) -> str:
        """In a few words, for those who cannot see it."""
        return safe(self.title or _SUBJECTS[type(self.content)])


_SUBJECTS = {
    Phylogram: "a tree",
    Changes: "the changes on a model's edges",
    Components: "a labelling",
    Matrix: "a character matrix",
    Tanglegram: "two trees face to face",
    HeatMap: "a heat map",
    Curves: "curves from a table",
}


def describe_figure(figure: Figure) -> list[Block]:
    return [
        Line(f"figure: {figure.subject}", "heading"),
        Line("To see it, export it as .svg, .pdf or .png, or run with --report.", "remark"),
    ]
