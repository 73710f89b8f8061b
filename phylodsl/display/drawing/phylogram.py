"""A tree with its lengths and supports."""

import numpy as np

from phylodsl.core.tree import Tree
from phylodsl.display.drawing.canvas import Canvas
from phylodsl.display.drawing.edge_labels import EdgeLabels
from phylodsl.display.drawing.frame import Frame, sheet_width, spacing
from phylodsl.display.drawing.style import BLUE
from phylodsl.display.figure import Figure, Phylogram
from phylodsl.display.layout import depths, has_lengths


def draw(canvas: Canvas, content: Phylogram, figure: Figure) -> None:
    frame = fitted_frame(canvas, content.tree, content.circular, figure)
    frame.edges()
    name_leaves(frame)
    labels = EdgeLabels(frame, frame.spacing.stroke)
    keys = labels.supports()
    for node in np.flatnonzero(frame.tree.degrees > 0).tolist():
        if name := frame.tree.names[node]:
            labels.place(node, [(name, BLUE)])
    frame.scale_bar()
    canvas.footer(keys, *frame.remarks(figure))


def fitted_frame(
    canvas: Canvas, tree: Tree, circular: bool, figure: Figure, columns: int = 0
) -> Frame:
    """`columns` is how many columns of numbers will follow the names."""
    leaves = len(tree.taxa)
    rows = spacing(leaves, figure, circular)
    if columns and leaves <= 30:
        rows = rows._replace(pitch=min(20, 480 / leaves))
    names, scaled = (
        np.array([canvas.measure(name, rows.font) for name in tree.taxa]),
        has_lengths(tree),
    )
    if circular:
        span = sheet_width(figure, 170 if leaves > 60 else 110) / 2 - names.max() - 5
    else:
        usual = (85 if leaves <= 12 else 150 if leaves <= 40 else 170) + 45 * (columns > 0)
        room = sheet_width(figure, min(usual, 170)) - 9 - 4.5 * rows.font * columns
        # The leaf whose name would reach the margin first sets the scale.
        depth = depths(tree, scaled)[tree.leaves] + 1e-100
        span = ((room - names) / depth).min() * depth.max()
    return Frame(canvas, tree, rows, max(span, 90), scaled, circular)


def name_leaves(frame: Frame) -> None:
    if frame.circular:
        frame.leaders(frame.span + 2)
    frame.labels(frame.names, (frame.span + 1 if frame.circular else frame.x[frame.leaves]) + 3)
