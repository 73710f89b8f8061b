"""What a drawing is made of. Places and sizes are in points, with y downwards."""

from typing import Literal, NamedTuple

from phylodsl.core.arrays import Bytes, Floats

Side = Literal["left", "center", "right"]


class Shape(NamedTuple):
    """Polylines of these `sizes`, whose `points` follow one another; polygons, if it is filled."""

    points: Floats
    sizes: list[int]
    fill: str | None = None
    stroke: str | None = None
    width: float = 0
    cap: Literal["butt", "round", "square"] = "square"
    dashes: tuple[float, ...] = ()
    """In multiples of the width."""
    opacity: float = 1


class Dots(NamedTuple):
    points: Floats
    radius: float
    fill: str
    stroke: str
    width: float


class Text(NamedTuple):
    """One line, with the `side` of its baseline at (x, y), turned anticlockwise about there."""

    x: float
    y: float
    text: str
    size: float
    side: Side
    colour: str
    angle: float
    bold: bool


class Picture(NamedTuple):
    """Sharp pixels: `pixels[row, column]` is red, green, blue and opacity."""

    pixels: Bytes
    x: float
    y: float
    width: float
    height: float


Mark = Shape | Dots | Text | Picture


class Drawing(NamedTuple):
    """Marks from the back to the front, and the part of the plane that is shown."""

    marks: list[Mark]
    left: float
    top: float
    width: float
    height: float
    fonts: tuple[str, ...]
