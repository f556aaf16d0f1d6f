"""How much of each feature's variance lies between batches, before and after harmonising."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from prognofuse.report.figures.canvas import Legend, legend_below, panels, stroke
from prognofuse.report.language import Language
from prognofuse.results.schema.studied.harmonisation import BatchEffect


def batch_effects(say: Language, views: Mapping[str, tuple[BatchEffect, BatchEffect]]) -> Figure:
    """A panel for each title, with its features in the order of their batch effect."""
    figure, axes = panels(list(views), height=2.6)
    legend: Legend = {}
    for ax, (before, after) in zip(axes, views.values(), strict=True):
        for index, name, effect in ((1, "before", before), (0, "after", after)):
            ranks = np.linspace(0, 1, len(effect.shares))
            (line,) = ax.plot(ranks, effect.shares, clip_on=False, zorder=3, **stroke(index))
            legend[say(f"harmonisation.{name}")] = line
        ax.set(xlim=(0, 1), ylim=(0, 1))
        ax.set(xlabel=say("harmonisation.figure.x"), ylabel=say("harmonisation.figure.y"))
        ax.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(axis="y")
    legend_below(figure, legend)
    return figure
