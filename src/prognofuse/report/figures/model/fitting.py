"""Plots of how a model was fitted: searches, chosen settings, and the sweep of thresholds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import Marker
from prognofuse.drawing.shapes import Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import wrap
from prognofuse.report.figures.style import COLOURS, nth_pen, panels
from prognofuse.report.language import Language
from prognofuse.report.numbers import significant
from prognofuse.results.schema import Search
from prognofuse.results.schema.explanation import SweepPoint

NAMED_LEVELS = 8


def search_progress(say: Language, searches: Mapping[str, Search], y: str = "search.y") -> Sheet:
    sheet = panels(list(searches), height=1.9)
    for plot, search in zip(sheet.plots, searches.values(), strict=True):
        mean, low, high = np.array([search.mean, search.minimum, search.maximum], dtype=float)
        rounds = np.arange(1, len(mean) + 1)
        plot.band(rounds, low, high, COLOURS[0], opacity=0.15)
        marker = Marker(COLOURS[0], 4) if len(mean) < 15 else None
        plot.line(rounds, mean, Pen(COLOURS[0]), marker=marker)
        plot.x = Axis(say("search.x"), most=6, whole=True)
        is_count = np.all(np.array([low, high]) % 1 == 0) and high.max() > 1
        plot.y = Axis(say(y), whole=bool(is_count))
    return sheet


def chosen_settings(say: Language, settings: Mapping[str, Sequence[float | str]]) -> Sheet:
    """For each setting, its value in every fold."""
    sheet = panels(list(settings), height=1.5)
    for plot, values in zip(sheet.plots, settings.values(), strict=True):
        plot.x = Axis(say("chosen.fold"), margin=0.1, most=6, whole=True)
        plot.y = Axis(margin=0.1, most=5, grid=True)
        if any(isinstance(value, str) for value in values):
            common = [label for label, _ in Counter(map(str, values)).most_common(NAMED_LEVELS)]
            levels = sorted(common)
            rows = [levels.index(v) if v in levels else len(levels) for v in map(str, values)]
            if len(levels) in rows:
                levels.append(say("chosen.other"))
            heights = np.array(rows, dtype=float)
            plot.y.ticks = {row: wrap(level, 16, 1) for row, level in enumerate(levels)}
        else:
            heights = np.array(values, dtype=float)
            plot.y.log = heights.min() > 0 and heights.max() > 50 * heights.min()
            plot.y.whole = bool(np.all(heights % 1 == 0))
        plot.dots(np.arange(1, len(values) + 1), heights, Marker(COLOURS[0], 4.5))
    return sheet


def threshold_sweep(say: Language, points: Sequence[SweepPoint]) -> Sheet:
    """Inner AUC and features kept against the floor of importance; a line for each of variance."""
    sheet = panels(["A", "B"], height=2)
    areas, counts = sheet.plots
    for index, (floor, of_floor) in enumerate(groupby(points, lambda each: each.variance_floor)):
        line, pen = list(of_floor), nth_pen(index)
        x, marker = [each.importance_floor for each in line], Marker(pen.colour, 4.5)
        label = say("sweep.line", floor=significant(floor, 2), n=line[0].n_varying)
        sheet.legend[label] = areas.line(x, [each.auc for each in line], pen, marker=marker)
        counts.line(x, [each.n_kept for each in line], pen, marker=marker)
    chosen = max(points, key=lambda each: each.auc)
    ring = Marker(None, 9.5, edge=Pen(COLOURS[-1], 1))
    for plot, y, key in ((areas, chosen.auc, "sweep.auc"), (counts, chosen.n_kept, "sweep.kept")):
        sheet.legend[say("sweep.chosen")] = plot.dots(chosen.importance_floor, y, ring)
        plot.x = Axis(say("sweep.importance"), most=6)
        plot.y = Axis(say(key), whole=plot is counts, grid=True)
    return sheet
