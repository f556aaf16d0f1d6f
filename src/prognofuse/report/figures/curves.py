"""Performance plots, with one panel for each class and one line for each model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognofuse.report.figures.canvas import (
    COLOURS,
    FULL,
    GREY,
    INK,
    legend_below,
    panels,
    stroke,
    wrap,
)
from prognofuse.report.language import Language
from prognofuse.results.schema import Calibration, Decision, Distribution, FollowUp, Roc

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "zorder": 1}
_PERCENT = "{x:.0%}"


def _lines(ax: Axes, points: Mapping[str, tuple[Sequence[float], ...]]) -> dict[str, Artist]:
    """The first line, the primary model's, is the boldest and lies on top."""
    drawn: dict[str, Artist] = {}
    for index, (name, (x, y)) in enumerate(points.items()):
        weight: dict[str, Any] = {"linewidth": 1.1} if index else {"linewidth": 1.7, "zorder": 3}
        drawn[name] = ax.plot(x, y, **stroke(index) | weight)[0]
    return drawn


def _risk_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(_PERCENT)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])


def roc(say: Language, curves: Mapping[str, Mapping[str, Roc]]) -> Figure:
    figure, axes = panels(list(curves))
    for ax, lines in zip(axes, curves.values(), strict=True):
        ax.plot([0, 1], [0, 1], **_GUIDE)
        legend = _lines(
            ax,
            {name: ([0, *c.false_positive_rate], [0, *c.sensitivity]) for name, c in lines.items()},
        )
        ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), xlabel=say("roc.x"), ylabel=say("roc.y"))
    legend_below(figure, legend)
    return figure


def calibration(say: Language, curves: Mapping[str, Mapping[str, Calibration]]) -> Figure:
    figure, axes = panels(list(curves))
    for ax, lines in zip(axes, curves.values(), strict=True):
        ax.plot([0, 1], [0, 1], **_GUIDE)
        legend = _lines(ax, {name: (c.smooth_risk, c.smooth_observed) for name, c in lines.items()})
        primary = next(iter(lines.values()))
        risk, rate, low, high = np.array(
            [
                (b.mean_risk, b.observed.estimate, b.observed.low, b.observed.high)
                for b in primary.bins
            ],
            dtype=float,
        ).T
        ax.vlines(risk, low, high, colors=COLOURS[0], linewidth=0.7, alpha=0.6)
        ax.scatter(risk, rate, s=14, c="white", edgecolors=COLOURS[0], zorder=4, clip_on=False)
        top = min(
            1,
            1.08
            * np.nanmax(
                [0.05, *risk, *rate, *high, *primary.smooth_risk, *primary.smooth_observed]
            ),
        )
        ax.set(xlim=(0, top), ylim=(0, top), xlabel=say("axis.risk"), ylabel=say("calibration.y"))
        ax.yaxis.set_major_formatter(_PERCENT)
        _risk_ticks(ax)
    legend_below(figure, legend)
    return figure


def decision(say: Language, curves: Mapping[str, Mapping[str, Decision]]) -> Figure:
    figure, axes = panels(list(curves))
    for ax, lines in zip(axes, curves.values(), strict=True):
        legend = _lines(ax, {name: (c.thresholds, c.net_benefit) for name, c in lines.items()})
        first = next(iter(lines.values()))
        legend[say("decision.all")] = ax.plot(first.thresholds, first.treat_all, **_GUIDE)[0]
        legend[say("decision.none")] = ax.axhline(0, color=INK, linewidth=0.7, linestyle=":")
        top = max(0.005, *first.treat_all, *first.net_benefit)
        best = np.max([curve.net_benefit for curve in lines.values()], axis=0)
        useful = np.compress(best > 0.03 * top, first.thresholds).max(initial=top)
        ax.set(xlim=(0, min(first.thresholds[-1], useful + 0.15)), ylim=(-0.25 * top, 1.08 * top))
        ax.set(xlabel=say("decision.x"), ylabel=say("metric.net_benefit"))
        _risk_ticks(ax)
    legend_below(figure, legend)
    return figure


def distribution(say: Language, histograms: Mapping[str, Distribution]) -> Figure:
    """Back to back, so that neither group hides the other."""
    figure, axes = panels(list(histograms))
    legend: dict[str, Artist] = {}
    for ax, shares in zip(axes, histograms.values(), strict=True):
        legend[say("distribution.with")] = ax.stairs(
            shares.with_outcome, shares.edges, fill=True, color=COLOURS[1], alpha=0.85
        )
        legend[say("distribution.without")] = ax.stairs(
            np.negative(shares.without_outcome), shares.edges, fill=True, color=COLOURS[5]
        )
        ax.axhline(0, color=INK, linewidth=0.6)
        ax.set(xlim=(shares.edges[0], shares.edges[-1]))
        ax.set(xlabel=say("axis.risk"), ylabel=say("distribution.y"))
        ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
        _risk_ticks(ax)
    legend_below(figure, legend)
    return figure


def kaplan_meier(say: Language, follow_up: FollowUp, time: str) -> Figure:
    figure = Figure(figsize=(FULL, 2.7))
    ax = figure.add_subplot()
    rate, low, high = np.array([(r.estimate, r.low, r.high) for r in follow_up.rates], float).T
    ax.fill_between(follow_up.times, low, high, step="post", color=COLOURS[0], alpha=0.15, lw=0)
    ax.step(follow_up.times, rate, where="post", color=COLOURS[0])
    marks = np.linspace(0, len(follow_up.times) - 1, 5).round().astype(int)
    labels = [f"{follow_up.times[i]:.4g}\n({follow_up.at_risk[i]:,})" for i in marks]
    ax.set_xticks([follow_up.times[i] for i in marks], labels)
    ax.set(xlim=(0, follow_up.horizon), ylabel=say("follow_up.y"))
    ax.set_xlabel(wrap(say("follow_up.x", time=time), 52))
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(_PERCENT)
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    ax.grid(axis="y")
    return figure
