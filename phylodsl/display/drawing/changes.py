"""A model, with the changes on its edges."""

from dataclasses import replace

import numpy as np

from phylodsl.display.drawing.canvas import Canvas, Key
from phylodsl.display.drawing.edge_labels import EdgeLabels
from phylodsl.display.drawing.phylogram import fitted_frame, name_leaves
from phylodsl.display.drawing.style import BLUE, GREY, INK, VERMILLION
from phylodsl.display.figure import Changes, Figure


def draw(canvas: Canvas, content: Changes, figure: Figure) -> None:
    """Each edge is as long as its changes, and is shared out among their kinds by colour."""
    amounts = np.array(list(content.amounts.values()))
    colours = [BLUE, VERMILLION][: len(amounts)]
    lengths = amounts.sum(axis=0)
    frame = fitted_frame(
        canvas, replace(content.tree, lengths=lengths), content.circular, figure, len(amounts)
    )
    nodes, pitch = np.arange(1, content.tree.nodes), frame.spacing.pitch
    frame.edges(colour=GREY, weight=0.7)
    shares = amounts[:, nodes] / np.where(lengths[nodes] > 0, lengths[nodes], np.inf)
    stroke = min(3, 0.3 * pitch)
    for share, end, colour in zip(shares, shares.cumsum(axis=0), colours, strict=True):
        canvas.lines(frame.branches(nodes, end - share, end), colour, stroke, cap="butt")
    name_leaves(frame)
    labels = EdgeLabels(frame, stroke)
    # A lone number by an edge would be taken for its support, so supports have the first claim.
    supported = len(amounts) == 1 and content.tree.supports is not None
    if labels.possible and frame.spacing.font:
        _write_amounts(content, labels, colours, inner=not supported)
    keys: list[Key] = [("line", c, name) for c, name in zip(colours, content.amounts, strict=True)]
    keys += labels.supports(numbers=supported)
    frame.scale_bar(content.meaning)
    canvas.footer(
        keys,
        "Grey numbers are supports." * (supported and labels.possible),
        *frame.remarks(figure),
        content.remark,
    )


def _write_amounts(content: Changes, labels: EdgeLabels, colours: list[str], inner: bool) -> None:
    """The leaves' numbers stand in columns, and those of inner edges beside them where they fit."""
    frame, canvas = labels.frame, labels.frame.canvas
    largest = max(float(series[1:].max(initial=0)) for series in content.amounts.values())
    decimals = int(np.clip(1 - np.floor(np.log10(largest or 1)), 0, 6))
    signs = ["+", "−"] if "gains" in content.amounts else ["", ""]
    texts = [
        [f"{sign}{amount:.{decimals}f}" for amount in series.tolist()]
        for sign, series in zip(signs, content.amounts.values(), strict=False)
    ]
    font, pitch, right = min(frame.spacing.font, 7), frame.spacing.pitch, canvas.right
    names = [canvas.measure(name, frame.spacing.font) + 4 for name in frame.names]
    frame.leaders(right + 6, np.array(names))
    for name, words, colour in zip(content.amounts, texts, colours, strict=True):
        right += canvas.widest([name, *words[1:]], font) + 8
        canvas.text(right, -pitch / 2 - font, name, font, "right", INK)
        for row, leaf in enumerate(frame.leaves):
            canvas.text(right, row * pitch, words[leaf], font, "right", colour)
    largest_first = np.argsort(-np.sum([*content.amounts.values()], axis=0), kind="stable")
    for node in largest_first.tolist() if inner else ():
        if node and frame.tree.degrees[node]:
            labels.place(node, [(words[node], c) for words, c in zip(texts, colours, strict=True)])
