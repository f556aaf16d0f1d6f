"""What a reader would see on a sheet."""

from itertools import combinations
from typing import get_args

import numpy as np

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import Form, Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, INK, Pen, Text
from prognofuse.drawing.sheet import Sheet


def every_kind_of_mark():
    plot = Plot(1.5, Axis("年龄 <b> & 腘", (0, 10)), Axis("Risk μ", (0, 1), grid=True), "Title")
    plot.pixels = np.full((2, 3, 3), (230, 240, 200), np.uint8)
    plot.band([0, 12], [0, 0.2], [0.1, 0.6], "#0072B2", opacity=0.3)
    plot.boxes(1, 3, 0.2, 0.5, "#fae6d6", pen=Pen("#D55E00", 0.7), hatched=True)
    line = plot.line([0, 5, 12], [0, 0.6, 0.7], Pen("#009E73", 2, DASHED))
    for x, form in enumerate(get_args(Form), 1):
        plot.dots(x, 0.9, Marker("#CC79A7", 7, form, Pen(INK, 1)))
    return Sheet(3, [plot], legend={"A line": line})


def texts(page):
    return [shape for shape in page.shapes if isinstance(shape, Text)]


def misplaced(sheet):
    """The lines of text that leave the page, and the pairs that overlap by over a point."""
    page = sheet.lay_out()
    boxes = [(text, text.box) for text in texts(page)]
    found = [
        text.line
        for text, box in boxes
        if min(box.left, box.top, page.width - box.right, page.height - box.bottom) < 0
    ]
    square = [(text.line, box) for text, box in boxes if text.angle % 90 == 0]
    for (first, a), (second, b) in combinations(square, 2):
        if min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top) > 1:
            found.append((first, second))
    return found
