"""The nomogram: a ruler of points, an axis for each predictor, and total points against risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from prognofuse.drawing.axis import hidden, round_numbers
from prognofuse.drawing.marks import START
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import INCH, INK, Pen, text_height
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import SIZE, points_wide, wrap
from prognofuse.report.figures.style import COLOURS, FULL
from prognofuse.report.language import Language

_ROW, _TIGHTEST_ROW, _PAGE = 0.4, 0.32, 8.3  # Inches. Rows close up to fit a page.
_SHORT = 40  # Printer's points. A shorter axis has its end labels beside it.
_CLEAR = 3  # Printer's points between two labels.
_LETTERS = 18
_GUIDE = Pen("#eef1f4", 0.6)
_TICK, _TICK_SIZE = 0.04, 6.5  # A tick's length in inches, and its label's size in points.


@dataclass(frozen=True)
class Scale:
    name: str
    ticks: Sequence[tuple[float, str]]  # Points, label.
    continuous: bool = True


class _Spot(NamedTuple):
    """Where a tick's label could stand. Its ends are in printer's points along the ruler."""

    side: int  # -1 above the line, and 1 below.
    anchor: float  # The share of its width that lies left of the tick.
    left: float
    right: float

    def overlaps(self, other: Self) -> bool:
        gap = max(self.left, other.left) - min(self.right, other.right)
        return self.side == other.side and gap <= _CLEAR


def _spots(x: float, label: str, *, slides: bool) -> list[_Spot]:
    """The best first. A category cannot be guessed from its neighbours, so its label may slide."""
    width = points_wide(label, _TICK_SIZE)
    return [
        _Spot(side, anchor, x - anchor * width, x + (1 - anchor) * width)
        for anchor in ((0.5, 0, 1) if slides else (0.5,))
        for side in (-1, 1)
        if anchor < 1 or width <= x  # Further left stands the scale's name.
    ]


def _draw_scale(plot: Plot, scale: Scale, y: float, per_point: float, shade: str) -> None:
    """Label the ends first; a label goes above the line if there is room, else below, else not."""
    ticks = [(place, wrap(text, _LETTERS, 1)) for place, text in sorted(scale.ticks)]
    first, last = ticks[0], ticks[-1]
    plot.across(y, Pen(shade, 0.9), first[0], last[0], clipped=False)
    marks, waiting = [], list(dict.fromkeys([first, last, *ticks]))
    if first != last and (last[0] - first[0]) * per_point < _SHORT:
        for (place, label), shift, edge in ((first, -3, 1), (last, 3, 0)):
            plot.label(label, place, y, anchor=(edge, 0.5), shift=shift, size=_TICK_SIZE)
            marks.append((place, y - _TICK))
        waiting = [] if scale.continuous else ticks[1:-1]
    taken: list[_Spot] = []
    for place, label in waiting:
        spots = _spots(place * per_point, label, slides=not scale.continuous) if label else []
        spot = next((each for each in spots if not any(map(each.overlaps, taken))), None)
        if spot is None:
            marks.append((place, y - _TICK / 2))
        else:
            marks.append((place, y + spot.side * _TICK))
            taken.append(spot)
            anchor = spot.anchor, 1 if spot.side < 0 else 0
            plot.label(label, place, y + spot.side * 1.2 * _TICK, anchor=anchor, size=_TICK_SIZE)
    places, ends = zip(*marks, strict=True)
    plot.upright(places, Pen(shade, 0.7), y, ends, clipped=False)


def nomogram(
    say: Language,
    axes: Sequence[Scale],
    max_total: float,
    risks: Sequence[Scale],
    total_name: str = "",
) -> Sheet:
    """`axes` are in points from 0 to 100; `risks` are in total points from 0 to `max_total`.

    Without `axes`, it only turns a total into risks.
    """
    totals = [t for t in next(round_numbers(0, max_total, 12)) if t < max_total]
    marks = [*((t, f"{t:g}") for t in totals), (max_total, "")]
    total = Scale(total_name or say("nomogram.total"), marks)
    ruler = Scale(say("nomogram.points"), [(p, str(p)) for p in range(0, 101, 10)])
    scales = [ruler, *axes] if axes else []
    n_above = len(scales)
    for scale in (total, *risks):
        if scale.ticks:
            scales.append(Scale(scale.name, [(100 * p / max_total, t) for p, t in scale.ticks]))

    pitch = max(min(_ROW, _PAGE / len(scales)), _TIGHTEST_ROW)
    height = pitch * len(scales)
    plot = Plot(height, hidden(0, 100), hidden(height, 0))
    names = [wrap(scale.name, 30, 3) for scale in scales]
    starts = [wrap(min(scale.ticks)[1], _LETTERS, 1) for scale in scales]
    margin = 16 + max(
        points_wide(n) + points_wide(s, _TICK_SIZE) for n, s in zip(names, starts, strict=True)
    )
    per_point = (INCH * FULL - margin - 40) / 100
    if axes:
        plot.upright(range(0, 101, 10), _GUIDE, pitch / 2, pitch * (n_above - 0.2))
    if len(scales) > n_above + 2:  # Guides down to the further axes of risk.
        places = [100 * t / max_total for t in totals]
        plot.upright(places, _GUIDE, pitch * (n_above + 0.5), height)
    for row, (scale, name) in enumerate(zip(scales, names, strict=True)):
        y, shade = pitch * (row + 0.5), INK if 0 < row <= len(axes) else COLOURS[0]
        size = min(SIZE, INCH * pitch / text_height(name, 1))  # Three lines in a tight row.
        plot.label(name, START, y, shift=-margin, size=size, colour=shade)
        _draw_scale(plot, scale, y, per_point, shade)
    return Sheet(FULL, [plot])
