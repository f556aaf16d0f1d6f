"""The flow of patients, as boxes down the page. Places are in inches from the top left."""

from collections.abc import Sequence

import numpy as np

from prognofuse.drawing.axis import hidden
from prognofuse.drawing.marks import Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import GREY, INCH, Pen, text_height
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import points_wide, wrap
from prognofuse.report.figures.style import COLOURS, FULL, HALF, REFERENCE

MOST_ABREAST = 4
_MOST_LINES = 4  # For one name and its count.
_STEP, _GAP = 0.3, 0.15  # Between boxes, down and across.
_RADIUS, _HEAD = 0.05, 0.06  # Of a box's corners, and the length of an arrow's head.


def _box(
    plot: Plot, lines: Sequence[str], x: float, top: float, width: float, *, main: bool = True
) -> float:
    """`x` is its middle. Returns its bottom."""
    text = "\n".join(wrap(line, INCH * width - 10, _MOST_LINES, points_wide) for line in lines)
    height = 0.24 + text_height(text) / INCH
    # A quarter of a circle at each corner, clockwise from the lower right.
    angles = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0, 1, 7))
    across = (width / 2 - _RADIUS) * np.array([[1], [-1], [-1], [1]]) + _RADIUS * np.cos(angles)
    down = (height / 2 - _RADIUS) * np.array([[1], [1], [-1], [-1]]) + _RADIUS * np.sin(angles)
    fill, edge = ("#eaf3f9", COLOURS[0]) if main else ("#f6f7f8", GREY)
    plot.add(x + across, top + height / 2 + down, fill=fill, pen=Pen(edge, 0.8), clipped=False)
    plot.label(text, x, top + height / 2, anchor=(0.5, 0.5))
    return top + height


def _arrow_down(plot: Plot, x: float, top: float, tip: float) -> None:
    plot.upright(x, REFERENCE, top, tip - _HEAD / 2)
    plot.dots(x, tip - _HEAD / 2, Marker(GREY, INCH * _HEAD, "down"))


def _arrow_right(plot: Plot, y: float, left: float, tip: float) -> None:
    plot.across(y, REFERENCE, left, tip - _HEAD / 2)
    plot.dots(tip - _HEAD / 2, y, Marker(GREY, INCH * _HEAD, "right"))


def flow(
    read: str, excluded: Sequence[str], included: Sequence[str], uses: Sequence[Sequence[str]]
) -> Sheet:
    """`excluded`, `included` and each of `uses` hold the lines of one box."""
    page = FULL if excluded or len(uses) > 1 else HALF  # One column of boxes fits a phone.
    plot = Plot(0, hidden(0, page), width=page)
    middle = 2.5 if excluded else page / 2
    start = bottom = _box(plot, [read], middle, 0.03, 3.2)
    if excluded:
        bottom = _box(plot, excluded, 5.05, start + _STEP / 2, 3.4, main=False) - _STEP / 2
        _arrow_right(plot, (start + bottom + _STEP) / 2, middle, 3.35)
    _arrow_down(plot, middle, start, bottom + _STEP)
    start = bottom = _box(plot, included, middle, bottom + _STEP, 3.2)
    width = min(3.2 if len(uses) == 1 else 2.3, page / len(uses) - _GAP)
    centre = middle if len(uses) <= 2 else page / 2
    places = [centre + (k - (len(uses) - 1) / 2) * (width + _GAP) for k in range(len(uses))]
    fork = start + _STEP / 2 if len(uses) > 1 else start
    plot.upright(middle, REFERENCE, start, fork)
    plot.across(fork, REFERENCE, places[0], places[-1])
    for x, use in zip(places, uses, strict=True):
        _arrow_down(plot, x, fork, fork + _STEP)
        bottom = max(bottom, _box(plot, use, x, fork + _STEP, width))
    plot.height = bottom + 0.03
    plot.y = hidden(plot.height, 0)
    return Sheet(page, [plot])
