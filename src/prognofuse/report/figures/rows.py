"""Charts with one labelled row for each thing: forest plots and bars."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognofuse.drawing.axis import Axis, hidden, percent
from prognofuse.drawing.marks import END, START, Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, INK, Floats, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import points_wide, wrap
from prognofuse.report.figures.style import COLOURS, FULL, REFERENCE

_LINE = 0.135  # Inches for a line of text.


@dataclass(frozen=True)
class Entry:
    label: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    text: str = ""  # Printed at the right.
    band: bool = False  # A heading for the rows below.
    marked: bool = False
    indented: bool = False


def labelled_rows(
    entries: Sequence[Entry], axis_label: str, *, gap: float = 0.075
) -> tuple[Plot, Floats]:
    """A plot as tall as its rows need, and each row's place, in inches from the top."""
    labels = [wrap(entry.label, 42) for entry in entries]
    heights = np.array([gap + _LINE * (1 + label.count("\n")) for label in labels])
    places, height = 0.03 + np.cumsum(heights) - heights / 2, heights.sum() + 0.06
    plot = Plot(height, Axis(wrap(axis_label, 64), grid=True), hidden(height, 0))
    under_band = 8 if any(entry.band for entry in entries) else 0
    indents = [under_band + (8 if entry.indented else 0) for entry in entries]
    margin = np.add(list(map(points_wide, labels)), indents).max() + 8
    for entry, label, y, indent in zip(entries, labels, places, indents, strict=True):
        if entry.band:
            plot.label(label, START, y, shift=-margin, colour=COLOURS[0])
        else:
            plot.label(label, START, y, shift=indent - margin)
        plot.label(entry.text, END, y, shift=8)
    return plot, places


def _columns(entries: Sequence[Entry]) -> Floats:
    return np.array([(e.value, e.low, e.high) for e in entries], dtype=float).T


def _rows_by_colour(entries: Sequence[Entry]) -> dict[str, list[bool]]:
    marked = [entry.marked for entry in entries]
    return {COLOURS[0]: [not each for each in marked], COLOURS[1]: marked}


def forest(entries: Sequence[Entry], axis_label: str, overall: float | None = None) -> Sheet:
    """AUCs or Cs with their intervals, against chance and, if given, the overall one."""
    plot, places = labelled_rows(entries, axis_label)
    value, low, high = _columns(entries)
    plot.upright(0.5, REFERENCE)
    if overall is not None:
        plot.upright(overall, Pen(COLOURS[1], 0.8, DASHED))
    for colour, rows in _rows_by_colour(entries).items():
        plot.across(places[rows], Pen(colour, 1.3), low[rows], high[rows])
        plot.dots(value[rows], places[rows], Marker(colour, 5.4, "square"))
    plot.x.limits = max(0, np.nanmin([0.48, *value, *low]) - 0.03), 1
    return Sheet(FULL, [plot])


def bars(entries: Sequence[Entry], axis_label: str, *, shares: bool = False) -> Sheet:
    """Bars from zero, with a whisker from `low` to `high`."""
    plot, places = labelled_rows(entries, axis_label)
    value, low, high = _columns(entries)
    for colour, rows in _rows_by_colour(entries).items():
        plot.across(places[rows], Pen(colour, 9), 0, value[rows], opacity=0.75)
    varies = low < high
    plot.across(places[varies], Pen(INK, 0.8), low[varies], high[varies])
    plot.upright(0, REFERENCE)
    if shares:
        plot.x.limits, plot.x.wording = (0, 1), percent
    return Sheet(FULL, [plot])
