"""Performance plots, with one panel for each class or horizon, and one line for each model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognofuse.report.figures.canvas import (
    COLOURS,
    GREY,
    INK,
    Legend,
    legend_below,
    limits,
    panels,
    stroke,
)
from prognofuse.report.language import Language
from prognofuse.results.schema import Calibration, Decision, Distribution, Roc

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "zorder": 1}
_PERCENT = "{x:.0%}"

Plot = Callable[[Language, Axes, Any], Legend]  # It draws one panel.


def in_panels(
    plot: Plot,
    say: Language,
    by_title: Mapping[str, Any],
    notes: Mapping[str, Sequence[str]] | None = None,
) -> Figure:
    """A panel for each title, above the legend that they share. `notes` label a panel's lines."""
    figure, axes = panels(list(by_title))
    for ax, (title, curves) in zip(axes, by_title.items(), strict=True):
        legend = plot(say, ax, curves)
        if notes and title in notes:
            look: dict[str, Any] = {"fontsize": 7, "borderaxespad": 0.1, "labelspacing": 0.2}
            ax.legend(legend.values(), notes[title], loc="lower right", **look)
    legend_below(figure, legend)
    return figure


def _lines(ax: Axes, points: Mapping[str, tuple[Sequence[float], ...]]) -> Legend:
    """The first line, the primary model's, is the boldest and lies on top."""
    drawn: Legend = {}
    for index, (name, (x, y)) in enumerate(points.items()):
        weight: dict[str, Any] = {"linewidth": 1.1} if index else {"linewidth": 1.7, "zorder": 3}
        drawn[name] = ax.plot(x, y, **stroke(index) | weight)[0]
    return drawn


def _risk_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(_PERCENT)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])


def roc(say: Language, ax: Axes, curves: Mapping[str, Roc]) -> Legend:
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), xlabel=say("roc.x"), ylabel=say("roc.y"))
    return _lines(
        ax, {name: ([0, *c.false_positive_rate], [0, *c.sensitivity]) for name, c in curves.items()}
    )


def calibration(say: Language, ax: Axes, curves: Mapping[str, Calibration]) -> Legend:
    ax.plot([0, 1], [0, 1], **_GUIDE)
    legend = _lines(ax, {name: (c.smooth_risk, c.smooth_observed) for name, c in curves.items()})
    first = next(iter(curves.values()))
    risk = [group.mean_risk for group in first.bins]
    observed = [group.observed for group in first.bins]
    rate, low, high = limits(observed)
    ax.vlines(risk, low, high, colors=COLOURS[0], linewidth=0.7, alpha=0.6)
    ax.scatter(risk, rate, s=14, c="white", edgecolors=COLOURS[0], zorder=4, clip_on=False)
    smooth = [value for c in curves.values() for value in (*c.smooth_risk, *c.smooth_observed)]
    highest = np.nanmax([0.05, *risk, *rate, *high, *smooth])
    top = min(1, 1.08 * highest)
    ax.set(xlim=(0, top), ylim=(0, top), xlabel=say("axis.risk"), ylabel=say("calibration.y"))
    ax.yaxis.set_major_formatter(_PERCENT)
    _risk_ticks(ax)
    return legend


def decision(say: Language, ax: Axes, curves: Mapping[str, Decision]) -> Legend:
    legend = _lines(ax, {name: (c.thresholds, c.net_benefit) for name, c in curves.items()})
    first = next(iter(curves.values()))
    legend[say("decision.all")] = ax.plot(first.thresholds, first.treat_all, **_GUIDE)[0]
    legend[say("decision.none")] = ax.axhline(0, color=INK, linewidth=0.7, linestyle=":")
    top = max(0.005, *first.treat_all, *first.net_benefit)
    best = np.max([curve.net_benefit for curve in curves.values()], axis=0)
    useful = np.compress(best > 0.03 * top, first.thresholds).max(initial=top)
    ax.set(xlim=(0, min(first.thresholds[-1], useful + 0.15)), ylim=(-0.25 * top, 1.08 * top))
    ax.set(xlabel=say("decision.x"), ylabel=say("metric.net_benefit"))
    _risk_ticks(ax)
    return legend


def distribution(say: Language, ax: Axes, shares: Distribution) -> Legend:
    """Back to back, so that neither group hides the other."""
    edges = shares.edges
    above = ax.stairs(shares.with_outcome, edges, fill=True, color=COLOURS[1], alpha=0.85)
    below = ax.stairs(np.negative(shares.without_outcome), edges, fill=True, color=COLOURS[5])
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.set(xlim=(edges[0], edges[-1]))
    ax.set(xlabel=say("axis.risk"), ylabel=say("distribution.y"))
    ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    _risk_ticks(ax)
    return {say("distribution.with"): above, say("distribution.without"): below}
