"""A plot in its place on the page, as shapes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from prognofuse.drawing.axis import TICK_SIZE, Axis, Scale, crowded
from prognofuse.drawing.legend import Legend
from prognofuse.drawing.marks import Mark
from prognofuse.drawing.plot import Key, Plot
from prognofuse.drawing.shapes import FAINT, GREY, Box, Image, Path, Pen, Shape, Text, around, write
from prognofuse.drawing.text import fit

_RULE, _GRID = Pen(GREY, 0.6), Pen(FAINT, 0.6)
_TICK, _TO_LABEL, _GAP = 2.5, 5.5, 4  # Points.
_TITLE_SIZE, _LETTER_SIZE, _INSIDE_SIZE = 8.5, 11, 6.5
_TITLE_LINES = 4
_SLANT = 40  # Degrees.
Ticks = list[tuple[float, str]]
Segment = tuple[float, float, float, float]


def _ruled(segments: Sequence[Segment], pen: Pen) -> list[Shape]:
    return [Path(list(np.reshape(segments, (-1, 2, 2))), pen)] if segments else []


class Frame:
    """`surround` is all that may reach outside the box, and `extent` how far it does."""

    def __init__(self, plot: Plot, box: Box) -> None:
        self.plot, self.box = plot, box
        self.x = Scale(plot.x, plot.x_limits, box.left, box.right)
        self.y = Scale(plot.y, plot.y_limits, box.bottom, box.top)
        self.x_ticks, self.y_ticks = self.x.ticks(upright=False), self.y.ticks(upright=True)
        self.surround: list[Shape] = []
        self.extent = box
        self._level_axis(plot.x, self.x_ticks, box.bottom, side=1)
        self._upright_axis()
        if plot.top:
            ticks = Scale(plot.top, self.x.limits, box.left, box.right).ticks(upright=False)
            self._level_axis(plot.top, ticks, box.top, side=-1)
        if plot.key:
            self._key(plot.key)
        title = fit(plot.title, box.width, _TITLE_SIZE, _TITLE_LINES)
        above = min(self.extent.top - 1, box.top - _GAP)
        self._add(write(title, box.left, above, (0, 1), _TITLE_SIZE))
        self._labels()

    def _add(self, shapes: Sequence[Shape]) -> None:
        self.surround += shapes
        self.extent = around([self.extent, *(s.box for s in shapes if isinstance(s, Text))])

    def _level_axis(self, axis: Axis, ticks: Ticks, y: float, side: int) -> None:
        """`side` is 1 below the plot, and -1 above it."""
        box, edge = self.box, 0 if side > 0 else 1
        if axis.line:
            marks = [(x, y, x, y + side * _TICK) for x, _ in ticks]
            self._add(_ruled([(box.left, y, box.right, y), *marks], _RULE))
        angle = 0
        if side > 0 and crowded(ticks, 2):
            slanted_gap = TICK_SIZE / math.sin(math.radians(_SLANT)) - TICK_SIZE
            angle = 90 if crowded(ticks, slanted_gap, upright=True) else _SLANT
        while crowded(ticks, 0.5, upright=bool(angle)):
            ticks = ticks[::2]
        anchor = {0: (0.5, edge), _SLANT: (1, 0.2), 90: (1, 0.5)}[angle]
        for x, text in ticks:
            self._add(write(text, x, y + side * _TO_LABEL, anchor, TICK_SIZE, angle=angle))
        beyond = self.extent.bottom + _GAP if side > 0 else self.extent.top - _GAP
        middle = (box.left + box.right) / 2
        self._add(write(fit(axis.label, box.width + 2 * _GAP), middle, beyond, (0.5, edge)))

    def _upright_axis(self) -> None:
        box, plot = self.box, self.plot
        if plot.y.line:
            marks = [(box.left, y, box.left - _TICK, y) for y, _ in self.y_ticks]
            self._add(_ruled([(box.left, box.top, box.left, box.bottom), *marks], _RULE))
        x = box.left - _TO_LABEL
        texts = [t for y, text in self.y_ticks for t in write(text, x, y, (1, 0.5), TICK_SIZE)]
        x = min([x, *(text.x for text in texts)]) - _GAP
        room = box.height - (_LETTER_SIZE + 2 if plot.letter else 0)
        middle = (box.top + box.bottom) / 2
        texts += write(fit(plot.y.label, room), x, middle, (0.5, 1), angle=90)
        self._add([*texts, *write(plot.letter, x - 2, box.top, (1, 0.5), _LETTER_SIZE)])

    def _key(self, key: Key) -> None:
        box = self.box
        if key.inside:
            legend = Legend(key.entries, box.width, key.title, _INSIDE_SIZE)
            corner = box.right - legend.width - 1, box.bottom - legend.height - 1
            self._add(list(legend.shapes(*corner, title_side=1)))
        else:
            legend = Legend(key.entries, box.width, key.title)
            self._add(list(legend.shapes(box.left, box.top - legend.height - _GAP)))

    def _labels(self) -> None:
        labels = self.plot.labels
        xs, ys = self.x([each.x for each in labels]), self.y([each.y for each in labels])
        texts = []
        for each, x, y in zip(labels, xs.tolist(), ys.tolist(), strict=True):
            if not math.isnan(x + y):
                texts += write(each.text, x + each.shift, y, each.anchor, each.size, each.colour)
        self._add(texts)

    def shapes(self) -> Iterator[Shape]:
        plot, box = self.plot, self.box
        if plot.pixels is not None:
            yield Image(plot.pixels, box)
        if plot.x.grid:
            yield from _ruled([(x, box.top, x, box.bottom) for x, _ in self.x_ticks], _GRID)
        if plot.y.grid:
            yield from _ruled([(box.left, y, box.right, y) for y, _ in self.y_ticks], _GRID)
        marks = sorted(plot.marks, key=lambda mark: mark.layer)
        for mark in (mark for mark in marks if mark.layer <= 0):
            yield from self._placed(mark)
        yield from (shape for shape in self.surround if not isinstance(shape, Text))
        for mark in (mark for mark in marks if mark.layer > 0):  # These lie above the axes too.
            yield from self._placed(mark)
        yield from (shape for shape in self.surround if isinstance(shape, Text))

    def _placed(self, mark: Mark) -> Iterator[Shape]:
        points = np.column_stack([self.x(mark.x), self.y(mark.y)])
        return mark.shapes(points, self.box if mark.clipped else None)
