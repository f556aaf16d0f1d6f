"""One plot: two axes, and the marks and labels on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import END, START, Label, Mark, Marker, runs_of
from prognofuse.drawing.shapes import Pen


@dataclass(frozen=True)
class Key:
    """A plot's own legend: above it, or in its lower right corner."""

    entries: Sequence[tuple[str, Mark]]
    title: str = ""
    inside: bool = False


@dataclass
class Plot:
    """Its sizes are those of the area between the axes, in inches; labels add to them.

    Each method that adds a mark returns it, and passes `look` on to `Mark`.
    """

    height: float
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    title: str = ""
    width: float | None = None  # None shares what the sheet has left.
    letter: str = ""  # At its top left, by which a caption names it.
    top: Axis | None = None  # Further ticks for `x`.
    key: Key | None = None
    pixels: NDArray[np.uint8] | None = None  # A picture that fills it.
    marks: list[Mark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add(self, x: ArrayLike, y: ArrayLike, **look: Any) -> Mark:
        xs, ys = np.broadcast_arrays(np.array(x, dtype=float), np.array(y, dtype=float))
        self.marks.append(Mark(xs.ravel(), ys.ravel(), **look))
        return self.marks[-1]

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen, **look: Any) -> Mark:
        return self.add(x, y, pen=pen, **look)

    def dots(self, x: ArrayLike, y: ArrayLike, marker: Marker, **look: Any) -> Mark:
        """They lie above lines, and are whole even at the plot's edge."""
        return self.add(x, y, marker=marker, **{"layer": 2, "clipped": False, **look})

    def across(self, y: Any, pen: Pen, low: Any = START, high: Any = END, **look: Any) -> Mark:
        """Level lines, each from its `low` to its `high`."""
        y, low, high = np.broadcast_arrays(y, low, high)
        return self.line(runs_of(low, high), runs_of(y, y), pen, **look)

    def upright(self, x: Any, pen: Pen, low: Any = START, high: Any = END, **look: Any) -> Mark:
        x, low, high = np.broadcast_arrays(x, low, high)
        return self.line(runs_of(x, x), runs_of(low, high), pen, **look)

    def boxes(self, left: Any, right: Any, low: Any, high: Any, fill: str, **look: Any) -> Mark:
        left, right, low, high = np.broadcast_arrays(left, right, low, high)
        x, y = runs_of(left, right, right, left), runs_of(low, low, high, high)
        return self.add(x, y, fill=fill, **look)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, fill: str, **look: Any) -> Mark:
        """The area between two curves, wherever both are known. It lies under lines."""
        rows = np.array(np.broadcast_arrays(x, low, high), dtype=float)
        known = ~np.isnan(rows).any(axis=0)
        xs: list[float] = []
        ys: list[float] = []
        for first, last in np.flatnonzero(np.diff(np.r_[False, known, False])).reshape(-1, 2):
            along, lower, upper = rows[:, first:last]
            xs += [*along, *along[::-1], np.nan]
            ys += [*lower, *upper[::-1], np.nan]
        return self.add(xs, ys, fill=fill, layer=-1, **look)

    def label(self, text: str, x: float, y: float, **look: Any) -> None:
        self.labels.append(Label(text, x, y, **look))

    @property
    def x_limits(self) -> tuple[float, float]:
        return self.x.spanning(np.concatenate([[], *(mark.x for mark in self.marks)]))

    @property
    def y_limits(self) -> tuple[float, float]:
        return self.y.spanning(np.concatenate([[], *(mark.y for mark in self.marks)]))
