"""Figures as SVG, PDF and PNG.

A module for each kind of figure draws on a `Canvas`, which collects `marks`. Then `svg` writes
these out, or `pages` hands them to matplotlib, which is imported only then.
"""

from importlib import import_module

from phylodsl.core.errors import PhyloError
from phylodsl.display import figure as kinds
from phylodsl.display.drawing.canvas import Canvas
from phylodsl.display.drawing.marks import Drawing
from phylodsl.display.figure import Figure

_PAINTERS = {
    kinds.Phylogram: "phylogram",
    kinds.Changes: "changes",
    kinds.Components: "components",
    kinds.Matrix: "matrix",
    kinds.Tanglegram: "tanglegram",
    kinds.HeatMap: "heat_map",
    kinds.Curves: "curves",
}
_WRITERS = {"svg": "svg", "pdf": "pages", "png": "pages"}


def drawn(figure: Figure) -> Drawing:
    canvas, painter = Canvas(figure.font), _PAINTERS[type(figure.content)]
    import_module(f"{__name__}.{painter}").draw(canvas, figure.content, figure)
    return canvas.finish(figure.title)


def render(figure: Figure, ending: str) -> bytes:
    """The file's bytes, the same on every run. `ending` is ".svg", ".pdf" or ".png"."""
    form = ending.lower().removeprefix(".")
    if form not in _WRITERS:
        raise PhyloError(f"a figure cannot be saved as {ending}", "use .svg, .pdf or .png")
    write = getattr(import_module(f"{__name__}.{_WRITERS[form]}"), form)
    return bytes(write(drawn(figure)))
