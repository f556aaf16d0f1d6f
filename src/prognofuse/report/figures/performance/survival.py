"""Curves over follow-up, above their numbers at risk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prognofuse.drawing.axis import TICK_SIZE, Axis, hidden, percent
from prognofuse.drawing.marks import START
from prognofuse.drawing.plot import Key, Plot
from prognofuse.drawing.shapes import Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import points_wide, wrap
from prognofuse.report.figures.style import COLOURS, DASHES, FULL, limits, panel_letters
from prognofuse.report.language import Language
from prognofuse.results.schema import Estimate

_PLOT, _SMALL_PLOT, _ROW = 2.6, 1.6, 0.17  # Inches.


@dataclass(frozen=True)
class Line:
    label: str
    rates: Sequence[Estimate]  # Cumulative incidence from the first time; it may end early.
    at_risk: Sequence[int] = ()  # At every time, if it has a row of such numbers.
    colour: str = COLOURS[0]
    row_label: str = ""  # Beside those numbers, if not `label`.


@dataclass(frozen=True)
class TimeAxis:
    label: str
    times: Sequence[float]
    ticks: Sequence[int]  # Positions in `times`.


@dataclass(frozen=True)
class Panel:
    axis: TimeAxis
    lines: Sequence[Line]
    note: str = ""  # Above the legend.
    title: str = ""


def over_time(say: Language, panels: Sequence[Panel], *, survival: bool) -> Sheet:
    """Cumulative incidence with its bands, or with `survival` the share still free of the event.

    Several panels are lettered, two abreast, and share their scale of risk.
    """
    columns = min(2, len(panels))
    curves, tables = [], []
    for letter, panel in zip(panel_letters(), panels, strict=False):
        title = f"{letter}  {panel.title}" if columns > 1 else ""
        plot = Plot(_PLOT if columns == 1 else _SMALL_PLOT)
        _curves(say, plot, panel, title, survival=survival)
        curves.append(plot)
        tables.append(_numbers_at_risk(say, panel, plot.x_limits))
    top = 1.01 if survival else np.clip(max(plot.y_limits[1] for plot in curves), 0.02, 1)
    for plot in curves:
        plot.y.limits = 0, top
    if len(panels) % columns:
        curves.append(Plot(_ROW, hidden(0, 1), hidden(0, 1)))  # A blank beside the last.
    plots = []
    for first in range(0, len(panels), columns):
        plots += [*curves[first : first + columns], *tables[first : first + columns]]
    return Sheet(FULL, plots, columns)


def _curves(say: Language, plot: Plot, panel: Panel, title: str, *, survival: bool) -> None:
    axis, entries = panel.axis, []
    for index, line in enumerate(panel.lines):
        rates = 1 - limits(line.rates) if survival else limits(line.rates)
        # Steps: each rate holds until the next time.
        times = np.repeat(axis.times[: len(line.rates)], 2)[1:]
        rate, low, high = np.repeat(rates, 2, axis=1)[:, :-1]
        plot.band(times, low, high, line.colour, opacity=0.13)
        pen = Pen(line.colour, dash=DASHES[index])
        entries.append((wrap(line.label, 48), plot.line(times, rate, pen, layer=1)))
    ticks = {axis.times[position]: f"{axis.times[position]:.6g}" for position in axis.ticks}
    ends = -0.035 * axis.times[-1], 1.02 * axis.times[-1]
    plot.x = Axis(wrap(axis.label, 64), ends, ticks=ticks)
    label = say("incidence.free" if survival else "incidence.y")
    plot.y = Axis(label, most=6, wording=percent, grid=True)
    if len(entries) > 1 or title:  # Above the plot, where no curve can run through it.
        plot.key = Key(entries, "\n".join(filter(None, (title, panel.note))))


def _numbers_at_risk(say: Language, panel: Panel, ends: tuple[float, float]) -> Plot:
    axis, lines = panel.axis, [line for line in panel.lines if line.at_risk]
    table = Plot(_ROW * (len(lines) + 1), hidden(*ends), hidden(len(lines) + 0.5, -0.5))
    labels = [wrap(line.row_label or line.label, 20, 1) for line in lines]
    first_number = points_wide(f"{max(line.at_risk[0] for line in lines):,}", TICK_SIZE)
    margin = max(map(points_wide, labels)) + max(10, first_number / 2 + 2)
    table.label(say("incidence.at_risk"), START, 0, shift=-margin)
    for row, (line, label) in enumerate(zip(lines, labels, strict=True), 1):
        table.label(label, START, row, shift=-margin, colour=line.colour)
        for position in axis.ticks:
            number = f"{line.at_risk[position]:,}"
            table.label(number, axis.times[position], row, anchor=(0.5, 0.5), size=TICK_SIZE)
    return table
