"""How much of each feature's variance lies between batches, before and after harmonising."""

from collections.abc import Mapping

import numpy as np

from prognofuse.drawing.axis import Axis, percent
from prognofuse.drawing.sheet import Sheet
from prognofuse.report.figures.style import nth_pen, panels
from prognofuse.report.language import Language
from prognofuse.results.schema.studied.harmonisation import BatchEffect


def batch_effects(say: Language, views: Mapping[str, tuple[BatchEffect, BatchEffect]]) -> Sheet:
    """A panel for each title, with its features in the order of their batch effect."""
    sheet = panels(list(views), height=2)
    for plot, (before, after) in zip(sheet.plots, views.values(), strict=True):
        for index, name, effect in ((1, "before", before), (0, "after", after)):
            ranks = np.linspace(0, 100, len(effect.shares))
            line = plot.line(ranks, effect.shares, nth_pen(index), layer=1, clipped=False)
            sheet.legend[say(f"harmonisation.{name}")] = line
        plot.x = Axis(say("harmonisation.figure.x"), (0, 100))
        plot.y = Axis(say("harmonisation.figure.y"), (0, 1), wording=percent, grid=True)
    return sheet
