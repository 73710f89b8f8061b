"""A tree placed on a canvas, in rows or around a circle."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylodsl.core.arrays import Floats
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree
from phylodsl.core.trees.clades import counts_below
from phylodsl.display.drawing.axis import round_step
from phylodsl.display.drawing.canvas import Canvas
from phylodsl.display.drawing.style import FAINT, INK, MILLIMETRE
from phylodsl.display.figure import Figure
from phylodsl.display.layout import depths, has_lengths, inorder
from phylodsl.display.text import number

MOST_NAMES = 1000
_SWEEP = math.radians(354)


class Spacing(NamedTuple):
    """The distance between neighbouring leaves, and the size of their names; 0 for none."""

    pitch: float
    font: float

    @property
    def stroke(self) -> float:
        return float(np.clip(self.pitch / 11, 0.25, 0.9))


def spacing(leaves: int, figure: Figure, circular: bool = False) -> Spacing:
    """Rows close up to stay on one page, until the names would fall below five points."""
    pitch = min((1150 if circular else 620) / leaves, 16 if leaves < 12 else 12)
    if not figure.names or leaves > MOST_NAMES:
        return Spacing(pitch, 0)
    pitch = max(pitch, 5.4 if circular else 5.8)
    return Spacing(pitch, float(np.clip(pitch * 0.84, 5, 8)))


def sheet_width(figure: Figure, usual: float) -> float:
    """In points, inside the margins; `usual` is in millimetres."""
    return (figure.width or usual) * MILLIMETRE - 12


def ladderized(tree: Tree) -> list[list[int]]:
    """Each node's children, with the smaller clades first."""
    size = counts_below(tree, tree.leaves).tolist()
    return [sorted(children, key=size.__getitem__) for children in tree.children]


def leaf_order(children: list[list[int]]) -> list[int]:
    return [node for node in inorder(children) if not children[node]]


@dataclass
class Frame:
    """`span` is the distance from the root to the farthest leaf: negative for a mirrored tree."""

    canvas: Canvas
    tree: Tree
    spacing: Spacing
    span: float
    scaled: bool = False
    circular: bool = False
    left: float = 0
    children: list[list[int]] | None = None

    def __post_init__(self) -> None:
        children = self.children or ladderized(self.tree)
        self.leaves = leaf_order(children)
        rows = [0.0] * self.tree.nodes
        for row, leaf in enumerate(self.leaves):
            rows[leaf] = row
        for node in range(self.tree.nodes - 1, -1, -1):
            if below := children[node]:
                rows[node] = (rows[below[0]] + rows[below[-1]]) / 2
        depth = depths(self.tree, self.scaled)
        self.rows = np.array(rows)
        self.height = float(depth.max()) or 1.0
        self.hub = 0.0
        if self.circular:
            radius = max(self.spacing.pitch * len(self.leaves) / _SWEEP, self.span)
            self.hub, self.span = 0.13 * radius, 0.87 * radius
        self.x = depth / self.height * self.span

    def angle(self, row: Any) -> Any:
        """Clockwise from three o'clock."""
        return (row + 0.5) / len(self.leaves) * _SWEEP - math.pi / 2

    def point(self, x: ArrayLike, row: ArrayLike) -> Floats:
        """Where a distance from the root and a row lie on the canvas; the last axis is x, y."""
        x, row = np.broadcast_arrays(np.asarray(x, np.float64), row)
        if not self.circular:
            return np.stack([self.left + x, row * self.spacing.pitch], axis=-1)
        radius, angle = self.hub + x, self.angle(row)
        return np.stack([self.left + radius * np.cos(angle), radius * np.sin(angle)], axis=-1)

    def at(self, nodes: Any) -> Floats:
        return self.point(self.x[nodes], self.rows[nodes])

    def branches(self, nodes: Any, start: Any = 0.0, end: Any = 1.0) -> list[Floats]:
        """The stretch of the edge above each node that shows its length, or a share of that."""
        above = self.x[self.tree.parents[nodes]]
        ends = [above + share * (self.x[nodes] - above) for share in (start, end)]
        return list(self.point(np.stack(ends, axis=1), self.rows[nodes][:, None]))

    def connectors(self, nodes: Any) -> list[Floats]:
        """The stretch of the edge above each node that leads from its parent to its row."""
        parents = self.tree.parents[nodes]
        x, first, last = self.x[parents, None], self.rows[parents, None], self.rows[nodes, None]
        if not self.circular:
            return list(self.point(x, np.hstack([first, last])))
        steps = 1 + (np.abs(self.angle(last) - self.angle(first))[:, 0] * 24).astype(int)
        arcs: list[Floats] = []
        for count in np.unique(steps).tolist():
            some, shares = steps == count, np.linspace(0, 1, count + 1)
            arcs += list(self.point(x[some], first[some] + shares * (last - first)[some]))
        return arcs

    def edges(self, nodes: Any = None, colour: str = INK, weight: float = 1) -> None:
        """Draw the edges above these nodes; else all, with a stem if the root is real."""
        lines = []
        if nodes is None:
            nodes = np.arange(1, self.tree.nodes)
            lines = self.stem()
        nodes = np.asarray(nodes, np.int64)
        lines += self.connectors(nodes) + self.branches(nodes)
        self.canvas.lines(lines, colour, self.spacing.stroke * weight)

    def stem(self) -> list[Floats]:
        reach = -self.hub / 2 if self.circular else -math.copysign(6, self.span)
        return [self.point([reach, 0], self.rows[0])] if self.tree.rooted else []

    def leaders(self, to: Floats | float, after: Floats | float = 0) -> None:
        """Dotted lines to `to`, from the leaves, or from a distance `after` each."""
        ends = np.stack(np.broadcast_arrays(self.x[self.leaves] + after + 2, to), axis=1)
        rows = np.flatnonzero(ends[:, 1] - ends[:, 0] > 3)
        if self.spacing.font:
            lines = list(self.point(ends[rows], rows[:, None]))
            self.canvas.lines(lines, FAINT, 0.5, dashes=(1, 3), cap="round")

    def labels(
        self, texts: Iterable[str], x: ArrayLike, colours: Sequence[Any] | None = None
    ) -> None:
        """A text for each leaf from top to bottom, reading away from the root from `x` on."""
        if not self.spacing.font:
            return
        points = self.point(x, np.arange(len(self.leaves))).tolist()
        for row, (text, (left, top)) in enumerate(zip(texts, points, strict=True)):
            angle = -math.degrees(self.angle(row)) if self.circular else 0
            turned = angle < -90
            side: Any = "right" if turned or self.span < 0 else "left"
            colour = colours[row] if colours else INK
            self.canvas.text(left, top, text, self.spacing.font, side, colour, angle + 180 * turned)

    @property
    def names(self) -> list[str]:
        return [self.tree.names[leaf] or "" for leaf in self.leaves]

    def scale_bar(self, unit: str = "") -> None:
        if not self.scaled:
            return
        length = round_step(self.height, 8)
        left = self.canvas.left if self.circular else self.left
        right, y = left + length / self.height * self.span, self.canvas.bottom + 9
        unit = unit.replace("changes", "change") if length == 1 else unit
        ticks = [[(x, y - 1.8), (x, y + 1.8)] for x in (left, right)]
        self.canvas.lines([[(left, y), (right, y)], *ticks], INK, 0.6)
        self.canvas.text(right + 4, y, f"{number(length, 3)} {unit}".strip(), self.canvas.small)

    def remarks(self, figure: Figure) -> list[str]:
        """What a reader must know of the tree as drawn."""
        remarks = [] if self.tree.rooted else ["Unrooted: hung from an arbitrary node."]
        if figure.names and not self.spacing.font:
            remarks.append(f"{len(self.leaves):,} leaves, too many to name.")
        return remarks


def margin(
    canvas: Canvas, tree: Tree | None, taxa: Sequence[str], rows: Spacing, figure: Figure
) -> tuple[list[int], float, list[str]]:
    """The tree and names left of a grid. Returns the taxa's order, the grid's x, and remarks."""
    names = canvas.widest(taxa, rows.font) + 5 if rows.font else 0
    order, left, remarks = list(range(len(taxa))), names, []
    if tree:
        frame = Frame(
            canvas,
            tree,
            rows,
            max(min(60 + len(taxa), 110), len(taxa) * rows.pitch / 10),
            has_lengths(tree),
        )
        order, left = match_taxa(frame.names, taxa), frame.span + names + 2
        frame.edges()
        frame.leaders(left - 4 - np.array([canvas.measure(taxa[i], rows.font) for i in order]))
        frame.scale_bar()
        remarks = frame.remarks(figure)
    for row, taxon in enumerate(order if rows.font else ()):
        canvas.text(left - 3, row * rows.pitch, taxa[taxon], rows.font, "right")
    return order, left, remarks
