"""Means with their confidence intervals, against another column."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Sheet
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from phylodsl.core.arrays import Floats
from phylodsl.display.drawing.canvas import label
from phylodsl.display.drawing.style import COLOURS, GREY, PALE, SMALL, TITLE
from phylodsl.display.figure import Curves, Figure
from phylodsl.display.text import cell_text, safe

_MARKERS = "osD^v<>p"
_DASHES = "-", "--", ":"
_POWERS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw_curves(content: Curves, figure: Figure) -> Sheet:
    points, (x_label, y_label, legend) = content.points, map(label, content.labels)
    series: dict[str, list[int]] = {}
    for row, name in enumerate(points["group"]):
        series.setdefault(name, []).append(row)
    sheet = Sheet(layout="constrained")
    axes = sheet.add_subplot(xlabel=x_label, ylabel=y_label)
    x, ordered = _place_x(axes, content, series)
    mean, low, high = (np.array(points[name], np.float64) for name in ("mean", "low", "high"))
    # Many bands blur into one, and so do curves that agree: these get bars, and stand side by side.
    apart = ordered and len(series) > 3 and len(set(x)) <= 8 and not np.isnan(high).all()
    handles = []
    for index, rows in enumerate(series.values()):
        rows = sorted(rows, key=x.__getitem__)
        step = apart * min(1.5, 9 / len(series)) * (index - (len(series) - 1) / 2)
        curve = x[rows], mean[rows], low[rows], high[rows]
        handles.append(_curve(axes, index, curve, ordered, apart, step))
    axes.margins(x=0.08 if apart else 0.05)
    _scale_y(axes, content, mean, low)
    if legend:
        options: dict[str, Any] = {"loc": "upper left", "alignment": "left", "fontsize": 7.5}
        names, columns = [label(name) for name in series], 1 + len(series) // 14
        axes.legend(handles, names, title=legend, ncols=columns, bbox_to_anchor=(1, 1), **options)
    _fit(sheet, axes, figure, content.remark + " Curves are nudged sideways." * apart)
    return sheet


def _fit(sheet: Sheet, axes: Axes, figure: Figure, remark: str) -> None:
    """Size the sheet, so that a long legend or long names do not squeeze the curves."""
    legend = axes.get_legend()
    aside = legend.get_window_extent().width / sheet.dpi if legend else 0
    below = max(text.get_window_extent().height for text in axes.get_xticklabels()) / sheet.dpi
    width = max(figure.width / 25.4 if figure.width else 3.8 + aside, 1.9 + aside)
    width = max(width, len(axes.get_xticks()) / 7 + 0.7 + aside)
    sheet.set_size_inches(width, max(0.75 * min(width - aside, 7), 2.4) + below)
    if figure.title:
        title = fill(safe(figure.title), int((width - 0.6) * 72 / (0.68 * TITLE)))
        axes.set_title(title, loc="left", fontsize=TITLE, weight="bold")
    if remark:
        remark = fill(safe(remark), int(width * 72 / (0.56 * SMALL)))
        sheet.supxlabel(remark, x=0.01, ha="left", fontsize=SMALL, color=GREY)


def _scale_y(axes: Axes, content: Curves, mean: Floats, low: Floats) -> None:
    log = content.log in ("y", "both") or (content.log == "auto" and _spans_decades(mean, 20))
    if log:
        axes.set_yscale("log")
        # An interval that nears 0 runs off the foot of the axis, instead of stretching it.
        axes.set_ylim(bottom=max(np.fmin(low, mean).min(), mean.min() / 3) / 1.25)
    _ticks(axes.yaxis, log)
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.set_axisbelow(True)


def _curve(
    axes: Axes, index: int, curve: tuple[Floats, ...], joined: bool, bars: bool, step: float
) -> tuple[Line2D, ...]:
    """One group's line, markers and bars, all moved sideways by `step` points."""
    (x, mean, low, high), colour = curve, COLOURS[index % len(COLOURS)]
    moved = axes.transData + ScaledTranslation(step / 72, 0, axes.figure.dpi_scale_trans)
    axes.update_datalim(np.stack([np.tile(x, 3), np.concatenate(curve[1:])], axis=1))
    # A band needs neighbours with intervals; a point on its own gets a bar.
    if joined and not bars and len(x) > 1 and not np.isnan(high).any():
        axes.fill_between(x, low, high, color=colour, alpha=0.17, linewidth=0)
    else:
        axes.vlines(x, low, high, colour, linewidth=0.9, transform=moved)
    dashes = _DASHES[index // len(COLOURS)]
    drawn = axes.plot(x, mean, dashes, color=colour, linewidth=1.1 * joined, transform=moved)
    if len(x) <= 40 or not joined:
        marker = _MARKERS[index % len(_MARKERS)]
        style: dict[str, Any] = {"markersize": 4.2, "mec": "white", "mew": 0.35, "zorder": 3}
        drawn += axes.plot(x, mean, marker, color=colour, transform=moved, **style)
    return tuple(drawn)


def _place_x(axes: Axes, content: Curves, series: dict[Any, list[int]]) -> tuple[Any, bool]:
    """Each point's place along the axis, and whether that is a number and not a category."""
    cells = content.points.columns["x"]
    if cells.holds_numbers and not isinstance(cells[0], bool):
        x = np.array(cells.numbers, np.float64)
        values = np.unique(x)
        log = content.log in ("x", "both") or (content.log == "auto" and _grows_by_ratios(values))
        if log:
            axes.set_xscale("log")
        along = np.log(values) if log else values
        if 1 < len(values) <= 8 and np.diff(along).min() > np.ptp(along) / 9:
            axes.set_xticks(values, [_tick_text(value) for value in values])
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            _ticks(axes.xaxis, log, whole=bool((values % 1 == 0).all()))
        return x, True
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    names = [label(cell_text(cell)) for cell in places]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    if len(names) > 10:
        slant = {"rotation": 90}
    axes.set_xticks(
        range(len(names)), names, **(slant if max(map(len, names)) * len(names) > 45 else {})
    )
    axes.set_xlim(-0.6, len(names) - 0.4)
    x = np.array([places[cell] for cell in cells], np.float64)
    for index, rows in enumerate(series.values()):
        x[rows] += 0.6 * ((index + 0.5) / len(series) - 0.5)
    return x, False


def _spans_decades(values: Any, ratio: float) -> bool:
    return bool(values.min() > 0 and values.max() >= ratio * values.min())


def _grows_by_ratios(values: Any) -> bool:
    """Whether rising values are more evenly spread on a logarithmic axis than on a plain one."""
    if not _spans_decades(values, 8):
        return False
    plain, log = (np.diff(each).max() / np.ptp(each) for each in (values, np.log(values)))
    return bool(log <= plain)


def _ticks(axis: Axis, log: bool, whole: bool = False) -> None:
    low, high = axis.get_view_interval()
    if log and high / low > 4:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 150 else (1,)))
    else:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
    plain = not log and 1e-3 < max(-low, high) < 1e9
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value, plain)))
    axis.set_minor_formatter(NullFormatter())


def _tick_text(value: float, plain: bool = False) -> str:
    """Plain digits, or a power of ten. It is spelled in Unicode, since no text is read as TeX."""
    digits, _, power = f"{value:.6e}".partition("e")
    digits = digits.rstrip("0").rstrip(".")
    if plain or -4 <= int(power) < 6 or len(digits) > 4:
        return f"{value + 0.0:,.12g}".replace("-", "−")
    times = "" if digits == "1" else f"{digits.replace('-', '−')}×"
    return f"{times}10{str(int(power)).translate(_POWERS)}"
