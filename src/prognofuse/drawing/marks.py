"""What is plotted: lines, areas, markers and labels, in the data's own units."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.drawing.shapes import INK, Box, Floats, Path, Pen
from prognofuse.drawing.text import SIZE

START, END = -np.inf, np.inf  # As an x or a y: the plot's left or bottom edge, and the opposite.
Form = Literal["circle", "square", "diamond", "up", "down", "left", "right", "cross", "dash"]

_K = 4 * (np.sqrt(2) - 1) / 3  # Four Béziers with handles this long make a circle.
_QUARTER = np.array([1 + _K * 1j, _K + 1j, 1j])
_TRIANGLE = np.array([1, -1 + 1j, -1 - 1j])
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
# Runs of points x + iy, for a marker two points wide.
_FORMS: dict[Form, list[ArrayLike]] = {
    "circle": [np.append(1, np.outer([1, 1j, -1, -1j], _QUARTER))],
    "square": [_SQUARE],
    "diamond": [1.3 * np.array([1, 1j, -1, -1j])],
    "right": [_TRIANGLE],
    "down": [1j * _TRIANGLE],
    "left": [-_TRIANGLE],
    "up": [-1j * _TRIANGLE],
    "cross": [_SQUARE[::2], _SQUARE[1::2]],
    "dash": [[-1, 1]],
}
_HATCH = 4  # Points between its lines.
_MOST_RUNS = 200  # PDFium silently stops painting a path whose edges cross millions of pixels.


class Marker(NamedTuple):
    fill: str | None
    size: float = 5  # Points across.
    form: Form = "circle"
    edge: Pen | None = None

    def at(self, centres: Floats, clip: Box | None) -> Path:
        outlines = [np.column_stack([np.real(run), np.imag(run)]) for run in _FORMS[self.form]]
        runs = [centre + self.size / 2 * outline for centre in centres for outline in outlines]
        closed, curved = self.form not in ("cross", "dash"), self.form == "circle"
        return Path(runs, self.edge, self.fill, closed, curved, clip=clip)


@dataclass
class Mark:
    """Points that a pen joins, a fill encloses or a marker stands on. NaN parts them into runs."""

    x: Floats = field(default_factory=partial(np.empty, 0))
    y: Floats = field(default_factory=partial(np.empty, 0))
    pen: Pen | None = None
    fill: str | None = None
    marker: Marker | None = None
    opacity: float = 1
    hatched: bool = False  # Only for rectangles.
    layer: int = 0  # A higher one lies on top.
    clipped: bool = True

    def shapes(self, points: Floats, clip: Box | None = None) -> Iterator[Path]:
        """This mark's look, on points of the page."""
        known = ~np.isnan(points).any(axis=1)
        ends = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
        runs = [points[first:last] for first, last in ends.tolist() if last - first > 1]
        if self.fill and runs:  # In one path, a run may be a hole in another.
            yield Path(runs, self.pen, self.fill, closed=True, opacity=self.opacity, clip=clip)
        elif self.pen:
            for first in range(0, len(runs), _MOST_RUNS):
                some = runs[first : first + _MOST_RUNS]
                yield Path(some, self.pen, opacity=self.opacity, clip=clip)
        if self.hatched and self.pen:
            yield from (_hatching(run, self.pen) for run in runs)
        if self.marker and known.any():
            yield self.marker.at(points[known], clip)


def _hatching(corners: Floats, pen: Pen) -> Path:
    box = Box(*corners.min(axis=0), *corners.max(axis=0))
    starts = np.arange(box.left - box.height, box.right + _HATCH, _HATCH)
    diagonals = [np.array([[x, box.bottom], [x + box.height, box.top]]) for x in starts]
    return Path(diagonals, pen, clip=box)


class Label(NamedTuple):
    text: str
    x: float
    y: float
    anchor: tuple[float, float] = (0, 0.5)  # Shares of its width and height, from its top left.
    shift: float = 0  # Points to the right.
    size: float = SIZE
    colour: str = INK


def runs_of(*corners: ArrayLike) -> Floats:
    """One coordinate of many short runs: the nth run goes through the nth of each of `corners`."""
    columns = np.broadcast_arrays(*(np.array(each, dtype=float) for each in corners), np.nan)
    return np.stack(columns, axis=-1).ravel()
