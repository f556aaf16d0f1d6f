"""Performance plots, with one line for each model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prognofuse.drawing.axis import Axis, percent
from prognofuse.drawing.marks import Marker
from prognofuse.drawing.plot import Key, Plot
from prognofuse.drawing.shapes import DOTTED, GREY, INK, WHITE, Pen
from prognofuse.drawing.sheet import Entries, Sheet
from prognofuse.drawing.text import wrap
from prognofuse.report.figures.style import COLOURS, FULL, limits, nth_pen, panel_letters, panels
from prognofuse.report.language import Language
from prognofuse.results.schema import Calibration, Curves, Decision, Distribution, Roc

_GUIDE = Pen(GREY, 0.7)

Painter = Callable[[Language, Plot, Any], Entries]  # It draws one panel.


@dataclass(frozen=True)
class Strip:
    """One row of the lettered figure."""

    title: str
    lines: Mapping[str, Curves]  # By label, the primary model's first.
    areas: Sequence[str]  # Each line's AUC, as it is printed.


def in_panels(paint: Painter, say: Language, by_title: Mapping[str, Any]) -> Sheet:
    """A panel for each title, above the legend that they share."""
    sheet = panels(list(by_title))
    for plot, curves in zip(sheet.plots, by_title.values(), strict=True):
        sheet.legend = paint(say, plot, curves)
    return sheet


def paired_curves(say: Language, lines: Mapping[str, Curves]) -> Sheet:
    """A model beside a stage or score, on the same patients."""
    return lettered(say, [Strip("", lines, ())])


def lettered(say: Language, strips: Sequence[Strip], *, same_patients: bool = True) -> Sheet:
    """ROC, calibration and decision curves side by side, in panels A, B, C and so on.

    Lines of different patients, or classes, each have their own line of acting on everyone.
    """
    height, letters = 1.7 if len(strips) < 4 else 1.4, panel_letters()
    order = list(dict.fromkeys(label for strip in strips for label in strip.lines))
    plots, legend = [], Entries()
    for strip in strips:
        left, middle, right = (Plot(height, letter=next(letters)) for _ in range(3))
        lines = strip.lines.items()
        drawn = roc(say, left, {label: c.roc for label, c in lines}, order)
        if areas := list(zip(strip.areas, drawn.values(), strict=False)):
            left.key = Key(areas, say("overview.areas"), inside=True)
        calibration(say, middle, {label: c.calibration for label, c in lines}, order)
        benefits = {label: c.decision for label, c in lines}
        legend |= decision(say, right, benefits, order, same_patients=same_patients)
        plots += [left, middle, right]
    legend = {label: legend[label] for label in dict.fromkeys([*order, *legend])}
    return Sheet(FULL, plots, 3, legend, [wrap(strip.title, 90, 1) for strip in strips])


def _lines(
    plot: Plot, points: Mapping[str, tuple[Sequence[float], Sequence[float]]], order: Sequence[str]
) -> Entries:
    """The primary model's line is the boldest and lies on top. `order` fixes each one's colour."""
    drawn = {}
    for name, (x, y) in points.items():
        index = list(order or points).index(name)
        width, layer = (1.1, 1) if index else (1.7, 2)
        drawn[name] = plot.line(x, y, nth_pen(index, width), layer=layer)
    return drawn


def _risks(label: str, highest: float, lowest: float = 0) -> Axis:
    return Axis(label, (lowest, highest), most=6, wording=percent)


def roc(say: Language, plot: Plot, curves: Mapping[str, Roc], order: Sequence[str] = ()) -> Entries:
    plot.line([0, 1], [0, 1], _GUIDE)
    plot.x, plot.y = Axis(say("roc.x"), (-0.01, 1)), Axis(say("roc.y"), (0, 1.01))
    points = {
        name: ([0, *c.false_positive_rate], [0, *c.sensitivity]) for name, c in curves.items()
    }
    return _lines(plot, points, order)


def calibration(
    say: Language, plot: Plot, curves: Mapping[str, Calibration], order: Sequence[str] = ()
) -> Entries:
    plot.line([0, 1], [0, 1], _GUIDE)
    legend = _lines(
        plot, {name: (c.smooth_risk, c.smooth_observed) for name, c in curves.items()}, order
    )
    first = next(iter(curves.values()))
    risk = [group.mean_risk for group in first.bins]
    rate, low, high = limits([group.observed for group in first.bins])
    plot.upright(risk, Pen(COLOURS[0], 0.7), low, high, opacity=0.6)
    plot.dots(risk, rate, Marker(WHITE, 3.8, edge=Pen(COLOURS[0], 1)))
    smooth = [value for c in curves.values() for value in (*c.smooth_risk, *c.smooth_observed)]
    top = min(1, 1.08 * np.nanmax([0.05, *risk, *rate, *high, *smooth]))
    plot.x, plot.y = _risks(say("axis.risk"), top), _risks(say("calibration.y"), top)
    return legend


def decision(
    say: Language,
    plot: Plot,
    curves: Mapping[str, Decision],
    order: Sequence[str] = (),
    *,
    same_patients: bool = True,
) -> Entries:
    legend = _lines(plot, {n: (c.thresholds, c.net_benefit) for n, c in curves.items()}, order)
    first = next(iter(curves.values()))
    distinct = [first] if same_patients else list(curves.values())
    for curve in distinct:
        legend[say("decision.all")] = plot.line(curve.thresholds, curve.treat_all, _GUIDE)
    legend[say("decision.none")] = plot.across(0, Pen(INK, 0.7, DOTTED))
    top = max(0.005, *(gain for c in distinct for gain in (*c.treat_all, *c.net_benefit)))
    useful = max(
        np.compress(np.greater(c.net_benefit, 0.03 * top), c.thresholds).max(initial=top)
        for c in curves.values()
    )
    last = max(curve.thresholds[-1] for curve in distinct)
    plot.x = _risks(say("decision.x"), min(last, useful + 0.15))
    plot.y = Axis(say("metric.net_benefit"), (-0.25 * top, 1.08 * top))
    return legend


def distribution(say: Language, plot: Plot, shares: Distribution) -> Entries:
    """Back to back, so that neither group hides the other."""
    steps = np.repeat(shares.edges, 2)[1:-1]
    above = plot.band(steps, 0, np.repeat(shares.with_outcome, 2), COLOURS[1], opacity=0.85)
    below = plot.band(steps, 0, -np.repeat(shares.without_outcome, 2), COLOURS[5])
    plot.across(0, Pen(INK, 0.6))
    plot.x = _risks(say("axis.risk"), shares.edges[-1], shares.edges[0])
    plot.y = Axis(say("distribution.y"), wording=lambda ticks: percent(np.abs(ticks)))
    return {say("distribution.with"): above, say("distribution.without"): below}
