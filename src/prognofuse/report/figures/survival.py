"""Curves over follow-up, above their numbers at risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognofuse.report.figures.canvas import (
    COLOURS,
    DASHES,
    FULL,
    INK,
    Legend,
    limits,
    points_wide,
    wrap,
)
from prognofuse.report.figures.rows import beside
from prognofuse.report.language import Language
from prognofuse.results.schema import Estimate

_PLOT, _ROW, _LEGEND_LINE = 2.9, 0.18, 0.16  # Inches.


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


def over_time(
    say: Language, axis: TimeAxis, lines: Sequence[Line], *, survival: bool, note: str = ""
) -> Figure:
    """Cumulative incidence with its bands, or with `survival` the share still free of the event."""
    counted = [line for line in lines if line.at_risk]
    below = _ROW * (len(counted) + 1)
    figure = Figure(figsize=(FULL, _PLOT + below + 0.3))
    ax, table = figure.subplots(2, 1, height_ratios=[_PLOT - 0.3, below])
    legend: Legend = {}
    for index, line in enumerate(lines):
        rate, low, high = 1 - limits(line.rates) if survival else limits(line.rates)
        times = axis.times[: len(rate)]
        ax.fill_between(times, low, high, step="post", color=line.colour, alpha=0.13, linewidth=0)
        look = {"color": line.colour, "linestyle": DASHES[index], "drawstyle": "steps-post"}
        legend[wrap(line.label, 48)] = ax.plot(times, rate, **look)[0]
    marks = [axis.times[position] for position in axis.ticks]
    ax.set_xticks(marks, [f"{time:.6g}" for time in marks])
    ax.set(xlim=(-0.035 * axis.times[-1], 1.02 * axis.times[-1]), xlabel=wrap(axis.label, 64))
    ax.set_ylabel(say("incidence.free" if survival else "incidence.y"))
    ax.set_ylim(0, 1.01 if survival else np.clip(ax.get_ylim()[1], 0.02, 1))
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10], min_n_ticks=3)
    ax.grid(axis="y")
    if len(lines) > 1:
        # Above the plot, where no curve can run through it.
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0}
        ax.legend(legend.values(), legend, title=note, alignment="left", **place)
        n_lines = bool(note) + sum(1 + label.count("\n") for label in legend)
        figure.set_figheight(figure.get_figheight() + _LEGEND_LINE * n_lines)
    table.set(xlim=ax.get_xlim(), ylim=(len(counted) + 0.5, -0.5))
    _numbers_at_risk(say, table, axis, counted)
    return figure


def _numbers_at_risk(say: Language, ax: Axes, axis: TimeAxis, lines: Sequence[Line]) -> None:
    ax.set(xticks=[], yticks=[], frame_on=False)
    labels = [wrap(line.row_label or line.label, 20, 1) for line in lines]
    margin = max(map(points_wide, labels)) + 10
    beside(ax, say("incidence.at_risk"), 0, -margin, INK)
    for row, (line, label) in enumerate(zip(lines, labels, strict=True), 1):
        beside(ax, label, row, -margin, line.colour)
        for position in axis.ticks:
            number = f"{line.at_risk[position]:,}"
            ax.text(axis.times[position], row, number, ha="center", va="center", fontsize=7.5)
