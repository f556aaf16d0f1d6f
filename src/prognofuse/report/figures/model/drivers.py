"""Plots of what drives a model's risks: risk curves and SHAP."""

from collections.abc import Mapping, Sequence

import numpy as np

from prognofuse.drawing.axis import Axis, percent
from prognofuse.drawing.marks import Form, Mark, Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import GREY, Pen, shade
from prognofuse.drawing.sheet import Entries, Sheet
from prognofuse.drawing.text import wrap
from prognofuse.report.figures.rows import Entry, labelled_rows
from prognofuse.report.figures.style import COLOURS, FULL, REFERENCE, nth_pen, panels
from prognofuse.report.language import Language
from prognofuse.report.numbers import fixed
from prognofuse.results.schema import RiskCurve, ShapBand, ShapFeature

_LOW_TO_HIGH = (COLOURS[0], "#d9cfc4", COLOURS[1])
_FORMS: tuple[Form, ...] = ("circle", "square", "up", "diamond", "down")
_LEVEL, _EMPTY = Marker(GREY, 4.5, "square"), Marker(None, 4, "cross", Pen(GREY, 0.8))
LEAST_RISK_SPAN = 0.1  # So that a trifling effect does not look steep.


def risk_curves(say: Language, curves: Sequence[RiskCurve], classes: Mapping[str, str]) -> Sheet:
    """All panels share one scale of risk, so that their slopes can be compared."""
    sheet = panels([curve.column for curve in curves], height=1.95)
    everything = np.concatenate([curve.risks[name] for curve in curves for name in classes])
    margin = max(0.1 * np.ptp(everything), (LEAST_RISK_SPAN - np.ptp(everything)) / 2)
    ends = max(0, everything.min() - margin), min(1, everything.max() + margin)
    legend: Entries = {}
    for plot, curve in zip(sheet.plots, curves, strict=True):
        few = len(curve.values) <= 5
        for index, (name, label) in enumerate(classes.items()):
            risks, pen = curve.risks[name], nth_pen(index)
            marker = Marker(pen.colour, form=_FORMS[index % len(_FORMS)])
            if curve.levels:
                legend.setdefault(label, plot.dots(range(len(risks)), risks, marker))
            else:
                legend[label] = plot.line(curve.values, risks, pen, marker=marker if few else None)
        if curve.levels:
            ticks = {place: wrap(level, 16, 1) for place, level in enumerate(curve.levels)}
            plot.x = Axis(limits=(-0.5, len(ticks) - 0.5), ticks=ticks)
        else:
            plot.x = Axis(most=6, whole=all(value % 1 == 0 for value in curve.values))
        plot.y = Axis(limits=ends, most=5, wording=percent, grid=True)
    for plot in sheet.plots[:: sheet.columns]:
        plot.y.label = say("risk_curves.y")
    if len(legend) > 1:
        sheet.legend = legend
    return sheet


def _name_extreme_levels(plot: Plot, levels: Sequence[tuple[ShapBand, float]]) -> None:
    """Of a category, the levels that lower and raise the risk most."""
    ranked = sorted(levels, key=lambda level: level[0].mean)
    extremes = [ranked[0], ranked[-1]] if len(ranked) > 1 else ranked
    for (band, y), side in zip(extremes, (-1, 1), strict=False):
        end, edge = (min, 1) if side < 0 else (max, 0)
        text, x = wrap(band.level or "", 14, 1), end([band.mean, *band.quantiles])
        plot.label(text, x, y, anchor=(edge, 0.5), shift=5 * side, size=6.5)


def _draw_band(plot: Plot, band: ShapBand, y: float) -> str:
    """Returns the kind of value that it holds."""
    if band.position is None:
        colour = GREY
        kind, marker = ("empty", _EMPTY) if band.level is None else ("level", _LEVEL)
    else:
        colour = shade(_LOW_TO_HIGH, band.position)
        kind, marker = "number", Marker(colour, 4.5)
    plot.line([band.quantiles[0], band.quantiles[-1]], y, Pen(colour, 1.1))
    plot.dots(band.mean, y, marker)
    return kind


def shap_summary(say: Language, features: Sequence[ShapFeature]) -> Sheet:
    """Each mark is a band of patients with similar values, never one patient."""
    entries = [Entry(feature.column, text=fixed(feature.mean_absolute)) for feature in features]
    plot, places = labelled_rows(entries, say("shap.x"), gap=0.17)
    plot.upright(0, REFERENCE)
    kinds = set()
    for feature, middle in zip(features, places, strict=True):
        heights = middle + np.linspace(0.1, -0.1, len(feature.bands) + 2)[1:-1]
        placed = list(zip(feature.bands, heights, strict=True))
        kinds |= {_draw_band(plot, band, y) for band, y in placed}
        _name_extreme_levels(plot, [(band, y) for band, y in placed if band.level])
    if "level" in kinds:
        plot.x.margin = 0.16
    keys = [
        ("number", "shap.low", Marker(COLOURS[0])),
        ("number", "shap.high", Marker(COLOURS[1])),
        ("level", "shap.level", _LEVEL),
        ("empty", "shap.empty", _EMPTY),
    ]
    legend = {say(key): Mark(marker=marker) for kind, key, marker in keys if kind in kinds}
    return Sheet(FULL, [plot], legend=legend)
