"""What a page is made of. Places are in points, rightwards and downwards from its top left."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.drawing.fonts import typeset
from prognofuse.drawing.text import SIZE, lines_of

Floats = NDArray[np.float64]
INCH = 72
INK, GREY, FAINT, WHITE = "#1c2733", "#6b7785", "#e6eaee", "#ffffff"
DASHED, DOTTED = (3.7, 1.6), (1, 1.65)
LEADING = 1.25  # From one baseline to the next, in ems.
_ASCENT, _DESCENT = 0.88, 0.18  # Ems. Digits and Chinese characters stand midway between them.


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def channels(colour: str) -> list[int]:
    """Red, green and blue of "#rrggbb", from 0 to 255."""
    return list(bytes.fromhex(colour[1:]))


def shade(colours: Sequence[str], position: float) -> str:
    """The colour at a position from 0 to 1 along a scale that runs evenly through `colours`."""
    stops = np.linspace(0, 1, len(colours))
    levels = np.transpose([channels(colour) for colour in colours])
    return "#" + bytes(round(np.interp(position, stops, level)) for level in levels).hex()


class Pen(NamedTuple):
    colour: str
    width: float = 1.4
    dash: tuple[float, ...] = ()  # Lengths on and off, in widths.

    @property
    def dash_points(self) -> str:
        return " ".join(f"{length * self.width:.2f}" for length in self.dash)


class Syntax(NamedTuple):
    """How a format spells each step of a path, with `%.2f` for each coordinate."""

    move: str
    line: str
    curve: str
    close: str


@dataclass(frozen=True)
class Path:
    """Runs of (x, y) rows. If `curved`, a run's start is followed by cubic Béziers' triples."""

    runs: Sequence[Floats]
    pen: Pen | None = None
    fill: str | None = None
    closed: bool = False
    curved: bool = False
    opacity: float = 1
    clip: Box | None = None

    def spelt(self, syntax: Syntax) -> str:
        step, points = (syntax.curve, 3) if self.curved else (syntax.line, 1)
        end = syntax.close if self.closed else ""
        steps = "".join(syntax.move + step * ((len(run) - 1) // points) + end for run in self.runs)
        return steps % tuple(np.concatenate(self.runs).ravel().tolist())


@dataclass(frozen=True)
class Text:
    """One line, whose baseline starts at (x, y) and rises by `angle` degrees."""

    line: str
    x: float
    y: float
    size: float
    colour: str
    angle: float

    def place(self, along: float, above: float) -> tuple[float, float]:
        """The point so many ems along the baseline and above it."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        along, above = along * self.size, above * self.size
        return self.x + along * cos - above * sin, self.y - along * sin - above * cos

    @property
    def box(self) -> Box:
        ends, heights = (0, typeset(self.line)[1]), (_ASCENT, -_DESCENT)
        xs, ys = zip(*(self.place(end, up) for end in ends for up in heights), strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))


@dataclass(frozen=True)
class Image:
    pixels: NDArray[np.uint8]  # Rows from the top, columns, and red, green and blue.
    box: Box


Shape = Path | Text | Image


@dataclass(frozen=True)
class Page:
    width: float
    height: float
    shapes: Sequence[Shape]  # The last lies on top.


def text_height(text: str, size: float = SIZE) -> float:
    return size * (_ASCENT + _DESCENT + LEADING * text.count("\n"))


def write(
    text: str,
    x: float,
    y: float,
    anchor: tuple[float, float] = (0, 0.5),
    size: float = SIZE,
    colour: str = INK,
    angle: float = 0,
) -> list[Text]:
    """Lines of text whose `anchor` is at (x, y): (0, 0) is their top left, (1, 1) bottom right."""
    origin = Text("", x, y, size, colour, angle)
    first = anchor[1] * text_height(text, 1) - _ASCENT
    written = []
    for row, line in enumerate(lines_of(text)):
        if line.strip():
            start = origin.place(-anchor[0] * typeset(line)[1], first - row * LEADING)
            written.append(Text(line, *start, size, colour, angle))
    return written
