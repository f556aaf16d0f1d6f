"""Forest plots of sites, side by side, each with its summary and prediction interval."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prognofuse.drawing.axis import Axis, hidden
from prognofuse.drawing.marks import Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import wrap
from prognofuse.report.figures.style import COLOURS, FULL, REFERENCE, limits
from prognofuse.results.schema import Estimate, Pooled

_ROW_INCHES, _DIAMOND = 0.21, 0.3
_WIDEST_RATIO = 10  # A summary of three sites can be so wide that it would squash the rest.


class Panel(NamedTuple):
    pooled: Pooled
    reference: float  # chance, or the ideal


def site_forests(
    panels: Mapping[str, Panel], sites: Mapping[str, str], summary: str, prediction: str
) -> Sheet:
    """A panel for each axis label. The values of `sites`, and the last two, label the rows."""
    predicts = any(panel.pooled.prediction.low is not None for panel in panels.values())
    labels = [*sites.values(), summary, *([prediction] if predicts else [])]
    plots = []
    for label, panel in panels.items():
        x = Axis(wrap(label, 32), log=panel.pooled.scale == "log", most=6, grid=True)
        plots.append(Plot(_ROW_INCHES * (len(labels) + 0.2), x, hidden(len(labels) - 0.4, -0.6)))
        _forest(plots[-1], panel, list(sites))
    plots[0].y.ticks = {row: wrap(label, 32, 1) for row, label in enumerate(labels)}
    return Sheet(FULL, plots, len(plots))


def _forest(plot: Plot, panel: Panel, sites: Sequence[str]) -> None:
    pooled, rows = panel.pooled, np.arange(len(sites))
    value, low, high = limits([pooled.sites.get(site, Estimate()) for site in sites])
    plot.upright(panel.reference, REFERENCE)
    plot.across(rows, Pen(COLOURS[0], 1.1), low, high)
    plot.dots(value, rows, Marker(COLOURS[0], 5, "square"), clipped=True)

    means, lows, highs = limits([pooled.mean, pooled.prediction])
    heights = len(sites) + _DIAMOND * np.array([0, 1, 0, -1])
    plot.add([lows[0], means[0], highs[0], means[0]], heights, fill=COLOURS[1])
    plot.across(len(sites) + 1, Pen(COLOURS[1], 3), lows[1], highs[1])
    if plot.x.log:
        least, most = plot.x_limits
        plot.x.limits = max(least, means[0] / _WIDEST_RATIO), min(most, means[0] * _WIDEST_RATIO)
