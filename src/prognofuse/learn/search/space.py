"""Search spaces: each setting is a few coordinates of a box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import exp, log
from typing import Any

import numpy as np

from prognofuse.learn.core.data import Floats, Settings

_Axis = tuple[float, float, bool]  # Lowest, highest, and whether only whole numbers count.


@dataclass(frozen=True)
class _Range:
    low: float
    high: float

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ValueError(f"A range runs from low to high; got {self.low} to {self.high}.")


@dataclass(frozen=True)
class Integers(_Range):
    """Whole numbers from `low` to `high`, both included."""

    def axes(self) -> list[_Axis]:
        return [(self.low, self.high, True)]

    def read(self, x: Sequence[float]) -> Any:
        return int(x[0])

    def grid(self, points: int) -> list[list[float]]:
        return [[x] for x in np.unique(np.linspace(self.low, self.high, points).round())]


@dataclass(frozen=True)
class Reals(_Range):
    """Numbers from `low` to `high`; with `log`, evenly spread on a logarithmic scale."""

    log: bool = False

    def axes(self) -> list[_Axis]:
        if self.log:
            return [(log(self.low), log(self.high), False)]
        return [(self.low, self.high, False)]

    def read(self, x: Sequence[float]) -> Any:
        return min(max(exp(x[0]), self.low), self.high) if self.log else x[0]

    def grid(self, points: int) -> list[list[float]]:
        low, high, _ = self.axes()[0]
        return [[x] for x in np.linspace(low, high, points)]


@dataclass(frozen=True)
class Layers:
    """A tuple of layer widths: one coordinate for the depth, and one for each possible layer."""

    depth: Integers
    width: Integers

    def axes(self) -> list[_Axis]:
        return self.depth.axes() + self.width.axes() * int(self.depth.high)

    def read(self, x: Sequence[float]) -> Any:
        return tuple(map(int, x[1 : 1 + int(x[0])]))

    def grid(self, points: int) -> list[list[float]]:
        pairs = product(self.depth.grid(points), self.width.grid(points))
        return [depth + width * int(self.depth.high) for depth, width in pairs]


@dataclass(frozen=True)
class _Choice:
    values: Sequence[Any]

    def axes(self) -> list[_Axis]:
        return [(0, len(self.values) - 1, True)]

    def read(self, x: Sequence[float]) -> Any:
        return self.values[int(x[0])]

    def grid(self, points: int) -> list[list[float]]:
        return [[index] for index in range(len(self.values))]


Dimension = Integers | Reals | Layers | Sequence[Any]


def _listed(name: str, values: Sequence[Any]) -> _Choice:
    if isinstance(values, str) or not np.iterable(values) or not len(values):
        raise ValueError(f"{name} needs a range or a list of values; got {values!r}.")
    return _Choice(list(values))


class Space:
    """The box that optimisers move in, from settings' names to ranges or lists of values.

    A whole-number axis reaches half a unit past its ends, so that the ends are as likely as the
    rest.
    """

    def __init__(self, dimensions: Mapping[str, Dimension]) -> None:
        self._parts: dict[str, tuple[Integers | Reals | Layers | _Choice, slice]] = {}
        axes: list[_Axis] = []
        for name, given in dimensions.items():
            part = given if isinstance(given, Integers | Reals | Layers) else _listed(name, given)
            self._parts[name] = part, slice(len(axes), len(axes) + len(part.axes()))
            axes += part.axes()
        if not axes:
            raise ValueError("The search space is empty.")
        self._least, self._most, whole = np.array(axes, dtype=np.float64).T
        self._whole = whole > 0
        margin = np.where(self._whole, 0.5, 0)
        self.low, self.high = self._least - margin, self._most + margin

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Uniform positions."""
        return rng.uniform(self.low, self.high, (n, len(self.low)))

    def snap(self, positions: Floats) -> Floats:
        """Clip to the bounds, and round the whole-number axes."""
        return np.where(self._whole, positions.round(), positions).clip(self._least, self._most)

    def read(self, positions: Floats) -> list[Settings]:
        """The settings at each position."""
        return [
            {name: part.read(x[span]) for name, (part, span) in self._parts.items()}
            for x in self.snap(positions).tolist()
        ]

    def key(self, settings: Settings) -> tuple[Any, ...]:
        """Equal for equal settings. Listed values need not be hashable, so they go by identity."""
        return tuple(
            id(settings[name]) if isinstance(part, _Choice) else settings[name]
            for name, (part, _) in self._parts.items()
        )

    def grid(self, points: int) -> Floats:
        """Every listed value, crossed with `points` even steps along each range."""
        crossed = product(*(part.grid(points) for part, _ in self._parts.values()))
        return np.array([np.concatenate(pieces) for pieces in crossed], dtype=np.float64)
