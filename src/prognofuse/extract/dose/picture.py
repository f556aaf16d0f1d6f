"""A patient's histogram and map in forms that a person can check."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from contourpy import contour_generator

from prognofuse.drawing.axis import Axis, hidden, round_numbers
from prognofuse.drawing.marks import END, START
from prognofuse.drawing.picture import render
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DOTTED, WHITE, Pen, shade
from prognofuse.drawing.sheet import Sheet
from prognofuse.extract.dose.histogram import Histogram
from prognofuse.extract.dose.surface import RAYS, SurfaceMap
from prognofuse.messages import label

_WIDTH, _HEIGHT, _MAP_WIDTH = 8.8, 2.85, 3.3  # Inches.
_DPI = 125
# Samples of van der Walt and Smith's colour scale (CC0), whose lightness rises evenly.
_VIRIDIS = ("#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#fde725")


def tabulate(histogram: Histogram) -> bytes:
    """The cumulative histogram as CSV, in steps of 0.1 Gy, or coarser above 1,000 Gy."""
    step = 0.1 * max(1, int(np.ceil(histogram.greatest / 1000)))
    doses = np.arange(int(histogram.greatest / step) + 2, dtype=np.float64) * step
    lines = ["dose_gy,volume_cc,volume_percent"]
    for dose, share in zip(doses, histogram.share_at(doses), strict=True):
        lines.append(f"{dose:.1f},{share * histogram.volume:.4f},{100 * share:.3f}")
    return "\n".join([*lines, ""]).encode("ascii")


def tabulate_bounds(features: dict[str, float], bounds: dict[str, tuple[float, float]]) -> bytes:
    """Each measure that has a value, with its bounds, as CSV."""
    lines = ["measure,value,least,greatest"]
    for name, (least, greatest) in bounds.items():
        if not np.isnan(features[name]):
            lines.append(f"{name},{features[name]:.4f},{least:.4f},{greatest:.4f}")
    return "\n".join([*lines, ""]).encode("ascii")


def draw(histogram: Histogram, surface: SurfaceMap | None, unit: str) -> bytes:
    """A PNG picture. It holds no text from the patient's files."""
    top = max(histogram.greatest, 0.1)
    plots = [_curve(histogram, top, unit)]
    if surface:
        step = next(round_numbers(0, top, 12))[1]
        levels = (step * np.arange(math.ceil(top / step) + 1)).tolist()
        colours = [shade(_VIRIDIS, (low + step / 2) / levels[-1]) for low in levels[:-1]]
        scale = Plot(_HEIGHT, hidden(0, 1), Axis(unit, (0, levels[-1]), most=12), width=0.13)
        for (low, high), colour in zip(pairwise(levels), colours, strict=True):
            scale.boxes(START, END, low, high, colour)
        plots += [_map(surface, dict(zip(levels, colours, strict=False))), scale]
    return render(Sheet(_WIDTH, plots, len(plots)), ["png"], _DPI).files["png"]


def _curve(histogram: Histogram, top: float, unit: str) -> Plot:
    facts = [label("dose.picture.summary", volume=histogram.volume, mean=histogram.doses.mean())]
    if histogram.volume >= 2:
        facts.append(label("dose.picture.hottest", dose=histogram.dose_to(2)))
    doses = np.linspace(0, top * 1.04, 500)
    x = Axis(unit, (0, doses[-1]), grid=True)
    y = Axis(label("dose.picture.volume"), (0, 102), grid=True)
    plot = Plot(_HEIGHT, x, y, label("dose.picture.histogram", facts=facts))
    plot.line(doses, 100 * histogram.share_at(doses), Pen("#1f4e79"))
    return plot


def _map(surface: SurfaceMap, colours: dict[float, str]) -> Plot:
    """`colours` are by the least dose of each band. Both axes have the same scale."""
    plot = Plot(_HEIGHT, title=label("dose.picture.map"), width=_MAP_WIDTH)
    heights = np.broadcast_to(surface.y[:, None], surface.x.shape)
    tracer = contour_generator(surface.x, heights, surface.dose, fill_type="OuterOffset")
    # Each colour covers all higher doses too, so that no seam shows between two bands.
    for level, colour in colours.items():
        patches: Any = tracer.filled(level or -np.inf, np.inf)
        for points, starts in zip(*patches, strict=True):  # An outline, then its holes.
            x, y = np.insert(points, starts[1:-1].astype(int), np.nan, axis=0).T
            plot.add(x, y, fill=colour)
    for column in (RAYS // 4, RAYS // 2, 3 * RAYS // 4):
        plot.line(surface.x[:, column], surface.y, Pen(WHITE, 0.8, DOTTED))
    (left, right), (bottom, top) = plot.x_limits, plot.y_limits
    mm_per_inch = max((right - left) / _MAP_WIDTH, (top - bottom) / _HEIGHT)
    plot.x = _centred(label("dose.picture.along"), (left + right) / 2, mm_per_inch * _MAP_WIDTH)
    plot.y = _centred(label("dose.picture.above"), (bottom + top) / 2, mm_per_inch * _HEIGHT)
    return plot


def _centred(name: str, middle: float, length: float) -> Axis:
    return Axis(name, (middle - length / 2, middle + length / 2))
