"""A drawing as PDF or PNG, by matplotlib's renderers."""

import math
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from phylodsl.core.errors import listing
from phylodsl.core.notes import note
from phylodsl.display.drawing.marks import Dots, Drawing, Picture, Shape, Text

_MOST_PIXELS, _LONGEST_SIDE = 30e6, 30_000

# Built on matplotlib's defaults, so that a user's own settings cannot change a study's figures.
_SETTINGS: dict[Any, Any] = {
    **{
        key: value
        for key, value in matplotlib.rcParamsDefault.items()
        if key.startswith(("agg.", "font.", "path.", "pdf.", "text."))
    },
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "path.snap": False,
    "path.simplify": False,
}

# matplotlib's settings and fonts are shared by the whole process.
_turn = threading.Lock()


def png(drawing: Drawing) -> bytes:
    width, height = drawing.width / 72, drawing.height / 72
    dpi = int(
        min(300, math.sqrt(_MOST_PIXELS / width / height), _LONGEST_SIDE / max(width, height))
    )
    size, file = (int(width * dpi), int(height * dpi)), BytesIO()
    with _matplotlib(drawing):
        renderer = cast(Any, RendererAgg)(*size, dpi)
        np.asarray(renderer.buffer_rgba()).fill(255)
        _Painter(renderer, drawing, dpi / 72).paint()
    image = Image.frombytes("RGB", size, renderer.buffer_rgba(), "raw", "RGBX")
    image.save(file, "png", compress_type=zlib.Z_RLE, dpi=(dpi, dpi))
    return file.getvalue()


def pdf(drawing: Drawing) -> bytes:
    from matplotlib.backends.backend_pdf import PdfFile, RendererPdf

    width, height, file = drawing.width / 72, drawing.height / 72, BytesIO()
    with _matplotlib(drawing):
        # No date and no version goes into the file, so that its bytes depend on the figure alone.
        pages = cast(Any, PdfFile)(file, dict.fromkeys(["Creator", "Producer", "CreationDate"]))
        pages.newPage(width, height)
        renderer = cast(Any, RendererPdf)(pages, 72, height, width)
        _Painter(renderer, drawing, 1).paint()
        renderer.finalize()
        pages.finalize()
    return file.getvalue()


@contextmanager
def _matplotlib(drawing: Drawing) -> Iterator[None]:
    with _turn, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
        _note_missing_letters(drawing)


def _note_missing_letters(drawing: Drawing) -> None:
    letters = set().union(*(mark.text for mark in drawing.marks if isinstance(mark, Text)))
    for name in drawing.fonts:
        font = get_font(findfont(FontProperties(family=[name])))
        letters = {letter for letter in letters if not font.get_char_index(ord(letter))}
    if letters:
        note(
            f"the figure's font lacks {listing(sorted(letters))}: name one that has them, as in "
            'plot(..., font = "Noto Sans CJK SC"), or export as .svg, which keeps all text'
        )


class _Painter:
    """A renderer's y runs upwards, and it has `scale` units to the point."""

    def __init__(self, renderer: RendererBase, drawing: Drawing, scale: float) -> None:
        self.renderer, self.drawing = renderer, drawing
        bottom = drawing.top + drawing.height
        self.placed = Affine2D().translate(-drawing.left, -bottom).scale(scale, -scale)
        self.font = FontProperties(family=list(drawing.fonts))

    def paint(self) -> None:
        for mark in self.drawing.marks:
            pen = self.renderer.new_gc()
            getattr(self, f"_{type(mark).__name__.lower()}")(pen, mark)
            pen.restore()

    def _shape(self, pen: Any, mark: Shape) -> None:
        points, ends = mark.points, np.cumsum(mark.sizes)
        codes = np.full(len(points), Path.LINETO)
        codes[ends - mark.sizes] = Path.MOVETO
        if mark.fill:
            points, codes = np.insert(points, ends, 0, 0), np.insert(codes, ends, Path.CLOSEPOLY)
        pen.set_capstyle("projecting" if mark.cap == "square" else mark.cap)
        pen.set_dashes(0, [dash * mark.width for dash in mark.dashes] or None)
        pen.set_alpha(mark.opacity)
        self._path(pen, Path(points, codes), mark)

    def _dots(self, pen: Any, mark: Dots) -> None:
        circle: Any = Path.unit_circle()
        points = (mark.points[:, None] + mark.radius * circle.vertices).reshape(-1, 2)
        self._path(pen, Path(points, np.tile(circle.codes, len(mark.points))), mark)

    def _path(self, pen: Any, path: Path, mark: Shape | Dots) -> None:
        pen.set_foreground(mark.stroke or "black")
        pen.set_linewidth(mark.width)
        fill = to_rgba(mark.fill, pen.get_alpha()) if mark.fill else None
        self.renderer.draw_path(pen, path, self.placed, fill)

    def _text(self, pen: Any, mark: Text) -> None:
        renderer, font = self.renderer, self.font.copy()
        font.set_size(mark.size)
        font.set_weight("bold" if mark.bold else "normal")
        pen.set_foreground(mark.colour)
        x, y = self.placed.transform((mark.x, mark.y)).tolist()
        if mark.side != "left":
            width = renderer.get_text_width_height_descent(mark.text, font, False)[0]
            back, turn = width if mark.side == "right" else width / 2, math.radians(mark.angle)
            x, y = x - back * math.cos(turn), y - back * math.sin(turn)
        y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
        renderer.draw_text(pen, x, y, mark.text, font, mark.angle)

    def _picture(self, pen: Any, mark: Picture) -> None:
        """`imshow` would enlarge the pixels as floats, and take gigabytes to do so."""
        corners = [(mark.x, mark.y + mark.height), (mark.x + mark.width, mark.y)]
        placed, upwards = self.placed.transform(corners), mark.pixels[::-1]
        if self.renderer.option_scale_image():
            (x, y), (width, height) = placed[0], placed[1] - placed[0]
            self.renderer.draw_image(pen, x, y, upwards, Affine2D().scale(width, height))
            return
        (x, y), (right, top) = np.rint(placed).astype(int).tolist()
        rows, columns = (
            ((np.arange(dots) + 0.5) * cells / dots).astype(int)
            for dots, cells in zip((top - y, right - x), upwards.shape, strict=False)
        )
        self.renderer.draw_image(pen, x, y, upwards.take(columns, axis=1).take(rows, axis=0))
