"""A figure as a grid of plots, and laying it out so that every label has room."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from prognofuse.drawing.frame import Frame
from prognofuse.drawing.legend import Legend
from prognofuse.drawing.marks import Mark
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import INCH, Box, Page, Shape, text_height, write
from prognofuse.drawing.text import fit, wrap

PAD = 4.5  # Points around each plot's labels.
_NARROWEST = 30  # Points.
_HEADING_SIZE = 8.5
Entries = dict[str, Mark]  # Of a legend, by label.


@dataclass
class Sheet:
    """Its width is given, in inches, and it grows as tall as it needs."""

    width: float
    plots: Sequence[Plot]  # Row by row.
    columns: int = 1
    legend: Entries = field(default_factory=dict)  # Below, where it hides no data.
    headings: Sequence[str] = ()  # Above the first rows, one each.
    note: str = ""  # At the foot.

    def lay_out(self) -> Page:
        width, spans = INCH * self.width, self._spans()
        shapes: list[Shape] = []
        y = PAD
        for row, first in enumerate(range(0, len(self.plots), self.columns)):
            if row < len(self.headings) and self.headings[row]:
                left = spans[0][0]
                heading = fit(self.headings[row], width - left - PAD, _HEADING_SIZE, 2)
                shapes += write(heading, left, y, (0, 0), _HEADING_SIZE)
                y += text_height(heading, _HEADING_SIZE) + PAD / 2
            placed = list(zip(self.plots[first : first + self.columns], spans, strict=False))
            y -= min(_frame(plot, span).extent.top for plot, span in placed)
            frames = [_frame(plot, span, y) for plot, span in placed]
            shapes += (shape for frame in frames for shape in frame.shapes())
            y = max(frame.extent.bottom for frame in frames) + 2 * PAD
        if self.legend:
            entries = [(wrap(label, 52), mark) for label, mark in self.legend.items()]
            legend = Legend(entries, width - 2 * PAD, columns=len(entries))
            shapes += legend.shapes((width - legend.width) / 2, y + PAD / 2)
            y += legend.height + 1.5 * PAD
        if self.note:
            note = fit(self.note, width - 2 * PAD)
            shapes += write(note, width / 2, y, (0.5, 0))
            y += text_height(note) + 2 * PAD
        return Page(width, math.ceil(y - PAD), shapes)

    def _spans(self) -> list[tuple[float, float]]:
        """Each column's left and right. Its margins widen until its labels fit in them."""
        margins = [(0, 0)] * self.columns
        while True:
            spans, needed = self._between(margins), list(margins)
            for index, plot in enumerate(self.plots):
                column = index % self.columns
                (left, right), (before, after) = spans[column], needed[column]
                extent = _frame(plot, spans[column]).extent
                needed[column] = (
                    max(before, math.ceil(left - extent.left - 0.01)),
                    max(after, math.ceil(extent.right - right - 0.01)),
                )
            if needed == margins:
                return spans
            margins = needed

    def _between(self, margins: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
        """Columns with no width of their own share what is left; if there is none, all centre."""
        given = [INCH * (plot.width or 0) for plot in self.plots[: self.columns]]
        spare = INCH * self.width - sum(given) - sum(2 * PAD + sum(pair) for pair in margins)
        sharing = given.count(0)
        x, spans = 0 if sharing else spare / 2, []
        for own, (before, after) in zip(given, margins, strict=True):
            left = x + PAD + before
            right = left + (own or max(spare / sharing, _NARROWEST))
            spans.append((left, right))
            x = right + after + PAD
        return spans


def _frame(plot: Plot, span: tuple[float, float], top: float = 0) -> Frame:
    return Frame(plot, Box(span[0], top, span[1], top + INCH * plot.height))
