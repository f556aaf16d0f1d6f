"""Odds and hazard ratios on a logarithmic axis: a forest plot, and splines' curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import END, Marker
from prognofuse.drawing.shapes import Floats, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import points_wide, wrap
from prognofuse.report.figures.rows import Entry, labelled_rows
from prognofuse.report.figures.style import (
    COLOURS,
    DASHED_REFERENCE,
    FULL,
    REFERENCE,
    limits,
    panels,
)
from prognofuse.results.schema import Estimate, RatioCurve

_FURTHEST = 100  # An axis shows no ratio beyond this or its reciprocal, unless an estimate is.
_MOST_STEPS = 6


class RatioRow(NamedTuple):
    label: str
    ratio: Estimate | None = None
    texts: tuple[str, str] = ("", "")  # Printed in two columns at the right.
    indented: bool = False
    band: bool = False


def ratio_forest(rows: Sequence[RatioRow], axis_label: str, headings: tuple[str, str]) -> Sheet:
    """An arrowhead marks an interval that runs past the axis."""
    rows = [RatioRow("", texts=headings), *rows]
    entries = [
        Entry(row.label, text=row.texts[0], band=row.band, indented=row.indented) for row in rows
    ]
    plot, places = labelled_rows(entries, axis_label, gap=0.06)
    shift = 18 + max(points_wide(row.texts[0]) for row in rows)
    for row, place in zip(rows, places, strict=True):
        plot.label(row.texts[1], END, place, shift=shift)
    shown = places[[row.ratio is not None for row in rows]]
    value, low, high = _bounded([row.ratio for row in rows if row.ratio])
    least, most = _ends(value, low, high)
    plot.x = Axis(plot.x.label, (least, most), log=True, most=_MOST_STEPS, grid=True)
    plot.upright(1, REFERENCE)
    plot.across(shown, Pen(COLOURS[0], 1.3), low.clip(least), high.clip(max=most))
    plot.dots(value, shown, Marker(COLOURS[0], 5.4, "square"))
    plot.dots(least, shown[low < least], Marker(COLOURS[0], form="left"))
    plot.dots(most, shown[high > most], Marker(COLOURS[0], form="right"))
    return Sheet(FULL, [plot])


def ratio_curves(curves: Sequence[tuple[str, str, RatioCurve]], axis_label: str) -> Sheet:
    """A panel for each title, name of a column, and curve."""
    sheet = panels([title for title, _, _ in curves], height=2.1)
    for plot, (_, name, curve) in zip(sheet.plots, curves, strict=True):
        value, low, high = _bounded(curve.ratios)
        least, most = _ends(value, low, high)
        plot.band(curve.values, low.clip(least), high.clip(max=most), COLOURS[0], opacity=0.15)
        plot.line(curve.values, value, Pen(COLOURS[0]))
        plot.across(1, DASHED_REFERENCE)
        plot.x = Axis(wrap(name), (curve.values[0], curve.values[-1]))
        plot.y = Axis(axis_label, (least, most), log=True, most=_MOST_STEPS)
    return sheet


def _bounded(ratios: Sequence[Estimate]) -> tuple[Floats, Floats, Floats]:
    """Estimates and limits, where a limit that was not reached is 0 or infinite."""
    value, low, high = limits(ratios)
    return value, np.nan_to_num(low), np.nan_to_num(high, nan=np.inf)


def _ends(value: Floats, low: Floats, high: Floats) -> tuple[float, float]:
    spanned = np.log(
        [1, *value[~np.isnan(value)], *np.clip([*low, *high], 1 / _FURTHEST, _FURTHEST)]
    )
    margin = 0.04 * np.ptp(spanned) + 0.02
    return np.exp(spanned.min() - margin), np.exp(spanned.max() + margin)
