"""Each feature's ICC, in rising order."""

from collections.abc import Mapping, Sequence

import numpy as np

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import Mark, Marker
from prognofuse.drawing.shapes import DASHED, INK, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.report.figures.style import COLOURS, limits, panels
from prognofuse.report.language import Language
from prognofuse.report.numbers import exact
from prognofuse.results.schema import Estimate

_INTERVAL, _THRESHOLD = Pen("#c5ccd4", 0.8), Pen(INK, 0.8, DASHED)
_SPOTS = 1000  # Along an axis: more than it has pixels at 300 dpi.


def ranked_iccs(
    say: Language, by_title: Mapping[str, Sequence[Estimate]], threshold: float
) -> Sheet:
    """A panel for each view and kind of reading."""
    sheet = panels(list(by_title), height=1.9)
    for plot, iccs in zip(sheet.plots, by_title.values(), strict=True):
        known = sorted(
            (icc for icc in iccs if icc.estimate is not None), key=lambda e: e.estimate or 0
        )
        estimate, low, high = np.maximum(limits(known), 0)
        rank, size = np.arange(1, len(known) + 1), np.clip(150 / max(len(known), 1), 1.5, 4)
        # Of thousands of features, most would be drawn on the same spot as their neighbour.
        spots = np.floor([rank / max(len(known), 1) * _SPOTS, estimate * _SPOTS])
        apart = np.diff(spots, prepend=-1).any(axis=0)
        rank, estimate, low, high = rank[apart], estimate[apart], low[apart], high[apart]
        plot.upright(rank, _INTERVAL, low, high)
        plot.across(threshold, _THRESHOLD)
        above = estimate > threshold
        plot.dots(rank[above], estimate[above], Marker(COLOURS[0], size))
        plot.dots(rank[~above], estimate[~above], Marker(COLOURS[1], size))
        plot.x = Axis(say("agreement.rank"), most=6, whole=True)
        plot.y = Axis(say("agreement.icc"), (-0.02, 1.02))
    sheet.legend = {
        say("agreement.key.above"): Mark(marker=Marker(COLOURS[0])),
        say("agreement.key.below"): Mark(marker=Marker(COLOURS[1])),
        say("agreement.key.interval"): Mark(pen=_INTERVAL._replace(width=1.4)),
        say("agreement.key.threshold", threshold=exact(threshold)): Mark(pen=_THRESHOLD),
    }
    return sheet
