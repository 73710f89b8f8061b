"""How wide text is."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unicodedata import east_asian_width

from PIL import ImageFont

from phylodsl.core.errors import PhyloError, suggestion

USUAL = "DejaVu Sans"
_EM = 2048


class Widths(dict[str, float]):
    """Each letter's width in a font of size 1. Adding them up is far quicker than layout."""

    def __init__(self, file: str | Path) -> None:
        self.font = ImageFont.truetype(str(file), _EM, layout_engine=ImageFont.Layout.BASIC)

    def __missing__(self, letter: str) -> float:
        # The viewer of an SVG supplies the square letters of East Asia, which most fonts lack.
        wide = east_asian_width(letter) in "WF"
        self[letter] = max(self.font.getlength(letter) / _EM, wide)
        return self[letter]


@cache
def widths(font: str) -> Widths:
    if font == USUAL:
        # It ships with matplotlib, which takes longer to import than an SVG takes to draw.
        spec = find_spec("matplotlib")
        assert spec and spec.origin
        return Widths(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    from matplotlib.font_manager import FontProperties, findfont, fontManager

    installed = sorted(fontManager.get_font_names())
    if font not in installed:
        raise PhyloError(f"no font {font} is installed", suggestion(font, installed), "font")
    return Widths(findfont(FontProperties([font], "normal", "normal", "normal", "normal", 10)))
