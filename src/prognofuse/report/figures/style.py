"""The figures' common look."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_uppercase

import numpy as np

from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, GREY, Floats, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.results.schema import Estimate

# Okabe and Ito's colours, which stay distinct under colour blindness; dashes do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
DASHES = ((), (4, 1.5), (5, 1.2, 1, 1.2), (1, 1), (7, 2), (2, 1.5))
HALF, FULL = 3.5, 6.9  # A journal's one and two columns, in inches.
REFERENCE, DASHED_REFERENCE = Pen(GREY, 0.8), Pen(GREY, 0.8, DASHED)
UNNAMED = Pen("#c3cad1", 0.6)  # One of many lines in the background.


def limits(estimates: Sequence[Estimate]) -> Floats:
    """Three rows: the values, and their lower and upper limits. What is not known is NaN."""
    return np.array([(e.estimate, e.low, e.high) for e in estimates], dtype=float).reshape(-1, 3).T


def nth_pen(index: int, width: float = 1.4) -> Pen:
    return Pen(COLOURS[index % len(COLOURS)], width, DASHES[index % len(DASHES)])


def panel_letters() -> Iterator[str]:
    """A to Z, then AA, AB and so on."""
    return ("".join(each) for n in count(1) for each in product(ascii_uppercase, repeat=n))


def panels(titles: Sequence[str], *, height: float = 2.4) -> Sheet:
    """One panel a column wide, or a titled grid two columns wide. Three abreast are less tall."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    plots = [Plot(0.72 * height if columns == 3 else height, title=title) for title in titles]
    return Sheet(HALF if len(titles) == 1 else FULL, plots, columns)
