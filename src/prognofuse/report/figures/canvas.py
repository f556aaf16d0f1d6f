"""The figures' common look, and turning a figure into files."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any
from unicodedata import east_asian_width

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from prognofuse.messages import printable
from prognofuse.report import font
from prognofuse.results.schema import Estimate

# Okabe and Ito's colours, which stay distinct under colour blindness; dashes do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (7, 2)), (0, (2, 1.5)))
INK, GREY, FAINT = "#1c2733", "#6b7785", "#e6eaee"
HALF, FULL = 3.5, 6.9  # A journal's one and two columns, in inches.
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"dpi": 300, "pil_kwargs": {"compress_level": 3}},
}

_TICKS = {"color": GREY, "labelcolor": INK, "labelsize": 7.5, "major.size": 2.5, "major.width": 0.6}
_STYLE: dict[Any, Any] = {
    "font.family": [*font.PARTS, "DejaVu Sans"],
    "font.size": 8,
    "text.parse_math": False,  # A column called "cost $ to $" is not a formula.
    "text.color": INK,
    "text.hinting": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.columnspacing": 1.4,
    "pdf.fonttype": 42,  # Many publishers reject the default, Type 3.
    "svg.hashsalt": "prognofuse",  # The same results give the same bytes.
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in _TICKS.items()},
}

Legend = dict[str, Artist]  # By label.


@dataclass(frozen=True)
class Picture:
    files: dict[str, bytes]  # By suffix.
    width: float  # Inches.
    height: float


@cache
def _register_font() -> None:
    for path in font.PARTS.values():
        font_manager.fontManager.addfont(path)


def styled() -> AbstractContextManager[None]:
    """Our look for the length of the block, whatever the user's matplotlib settings."""
    _register_font()
    return matplotlib.style.context(["default", _STYLE])


def lay_out(figure: Figure) -> None:
    """Fit the labels once; an engine left on the figure would do it again for every file."""
    FigureCanvasAgg(figure)
    ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06).execute(figure)


def render(draw: Callable[[], Figure], formats: Iterable[str] = FORMATS) -> Picture:
    """Draw a figure in each format. None of them needs a font on the reader's machine."""
    files = {}
    with styled():
        figure = draw()
        lay_out(figure)
        for suffix in formats:
            content = BytesIO()
            figure.savefig(content, format=suffix, **FORMATS[suffix])
            files[suffix] = content.getvalue()
    return Picture(files, *figure.get_size_inches())


def limits(estimates: Sequence[Estimate]) -> NDArray[np.float64]:
    """Three rows: the values, and their lower and upper limits. What is not known is NaN."""
    return np.array([(e.estimate, e.low, e.high) for e in estimates], dtype=float).reshape(-1, 3).T


def stroke(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def text_width(text: str) -> int:
    """Width in Latin letters of the longest line; a Chinese character counts two."""
    lines = text.split("\n")
    return max(sum(2 if east_asian_width(c) in "WF" else 1 for c in line) for line in lines)


def _head(text: str, width: int) -> str:
    text = text[:width]
    while text_width(text) > width:
        text = text[:-1]
    return text


def wrap(text: str, width: int = 34, lines: int = 2) -> str:
    """Fit a label into a few lines. If it must be cut, its end stays, since names differ there."""
    rest = " ".join(printable(text).split())
    done: list[str] = []
    while text_width(rest) > width and len(done) < lines - 1:
        line = _head(rest, width)
        at_word = re.match(r".*[ _:,，、）)]", line)
        if at_word and text_width(rest[at_word.end() :]) <= width * (lines - 1 - len(done)):
            line = at_word.group()
        done.append(line.rstrip())
        rest = rest[len(line) :].lstrip()
    if text_width(rest) > width:
        start = "" if done else _head(rest, width // 2)
        rest = f"{start}…{_head(rest[::-1], width - 1 - text_width(start))[::-1]}"
    return "\n".join([*done, rest])


def panels(titles: Sequence[str], *, height: float = 2.9) -> tuple[Figure, list[Axes]]:
    """One panel a column wide, or a titled grid two columns wide."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    width = HALF if len(titles) == 1 else FULL
    figure = Figure(figsize=(width, rows * height * (1 if columns < 3 else 0.78)))
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[i]) for i in range(len(titles))]
    for ax, title in zip(axes, titles, strict=True):
        if title:
            ax.set_title(wrap(title, 26 if columns == 3 else 44), loc="left")
    return figure, axes


def points_wide(text: str, size: float = 8) -> float:
    face = font_manager.FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, face, False)[0] for line in text.split("\n") if line), default=0)


def legend_below(figure: Figure, entries: Legend) -> None:
    """Put the legend under the panels, where it hides no data, and grow the figure to hold it."""
    width, height = figure.get_size_inches()
    labels = [wrap(label, 52) for label in entries]
    widest = max(points_wide(label, 7.5) for label in labels)
    columns = max(1, min(len(labels), int(72 * width / (widest + 32))))
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_size_inches(width, height + 0.1 + 0.17 * math.ceil(lines / columns))
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=columns)
