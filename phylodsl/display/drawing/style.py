"""The look that all figures share. Sizes are in points."""

from typing import Any

INK, GREY, FAINT, PALE = "#1a1a1a", "#6b6b6b", "#c4c4c4", "#f0f0f0"

# Okabe and Ito's colours, then three of Paul Tol's: all made for colour-blind readers.
BLUE, VERMILLION = "#0072b2", "#d55e00"
COLOURS = (
    *(BLUE, VERMILLION, "#009e73", "#e69f00", "#cc79a7", "#56b4e9"),
    *("#332288", "#882255", "#999933"),
)

TEXT, SMALL, TITLE = 8.0, 6.5, 9.5
MILLIMETRE = 72 / 25.4


def ink_on(pixel: Any) -> str:
    """The colour that can be read on red, green and blue from 0 to 255."""
    return "white" if pixel[:3] @ [0.3, 0.6, 0.1] < 140 else INK
