"""An axis: its limits, where values fall along it, and its ticks."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.drawing.shapes import Floats
from prognofuse.drawing.text import points_wide

TICK_SIZE = 7.5  # Points.
_CLEAR = 4  # Points between the labels of automatic ticks.
_MANTISSAS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def plain(values: Floats) -> list[str]:
    """With the fewest decimals that show them all, or with exponents if those would be long."""
    largest = np.abs(values).max(initial=0)
    if 0 < largest < 1e-4 or largest >= 1e8:
        return list(map(_with_exponent, values))
    exact = (n for n in count() if np.abs(values.round(n) - values).sum() <= 1e-12 * largest)
    decimals = next(exact)
    return [f"{value:z.{decimals}f}".replace("-", "−") for value in values]


def _with_exponent(value: float) -> str:
    return re.sub(r"\.?0*e", "e", f"{value:.9e}").replace("-", "−") if value else "0"


def percent(shares: Floats) -> list[str]:
    return [f"{number}%" for number in plain(100 * shares)]


def round_numbers(low: float, high: float, most: int, least_step: float = 0) -> Iterator[Floats]:
    """Multiples of 1, 2 or 5 times a power of ten, at most `most` steps; the finest first."""
    rough = max((high - low) / most, least_step)
    for power in count(math.floor(math.log10(rough))):
        for step in (mantissa * 10.0**power for mantissa in (1, 2, 5)):
            if step >= rough * (1 - 1e-9):
                first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
                yield step * np.arange(first, last + 1, dtype=float)


def _round_ratios(low: float, high: float, most: int) -> Iterator[Floats]:
    """Their counterpart on a logarithmic axis."""
    powers = np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for stride in count(1):
        for mantissas in _MANTISSAS if stride == 1 else _MANTISSAS[-1:]:
            ticks = np.outer(10.0 ** powers[powers % stride == 0], mantissas).ravel()
            ticks = ticks[(low <= ticks) & (ticks <= high)]
            if len(ticks) <= most + 1:
                yield ticks


@dataclass
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None  # Left or bottom first. None takes in the data.
    margin: float = 0.05  # Beyond the data, as a share of their range.
    log: bool = False
    ticks: Mapping[Any, str] | None = None  # Labels by value. None chooses round numbers.
    most: int = 8  # Steps between those.
    whole: bool = False  # Whether they must be integers.
    wording: Callable[[Floats], list[str]] = plain
    grid: bool = False
    line: bool = True  # Whether it and its ticks are drawn, or only their labels.

    def scaled(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(numbers) if self.log else numbers

    def spanning(self, values: Floats) -> tuple[float, float]:
        """Its limits, given the values on it. They always differ."""
        scaled = self.scaled(values if self.limits is None else self.limits)
        known = scaled[np.isfinite(scaled)]
        low, high = (known.min(), known.max()) if known.size else (0, 1)
        if high - low <= 1e-9 * abs(high):
            spare = 0.05 * abs(high) or 0.05
        elif self.limits and known.size == 2:
            return self.limits
        else:
            spare = self.margin * (high - low)
        ends = low - spare, high + spare
        return (math.exp(ends[0]), math.exp(ends[1])) if self.log else ends


def hidden(start: float, end: float) -> Axis:
    """An axis that only places things."""
    return Axis(limits=(start, end), ticks={}, line=False)


@dataclass(frozen=True)
class Scale:
    """An axis that is laid between two places on the page."""

    axis: Axis
    limits: tuple[float, float]
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        first, last = self.axis.scaled(self.limits)
        shares = (self.axis.scaled(values) - first) / (last - first)
        shares = np.where(np.isinf(values) | np.isinf(shares), np.greater(values, 0), shares)
        return self.start + shares * (self.end - self.start)

    def ticks(self, *, upright: bool) -> list[tuple[float, str]]:
        """Places and labels. Automatic ones are the finest whose labels stand clear."""
        if self.axis.ticks is not None:
            return list(zip(self(list(self.axis.ticks)), self.axis.ticks.values(), strict=True))
        finer: list[tuple[float, str]] = []
        for values in self._choices():
            labels = [f"{v:g}" for v in values] if self.axis.log else self.axis.wording(values)
            ticks = list(zip(self(values), labels, strict=True))
            if not crowded(ticks, _CLEAR, upright=upright):
                break
            finer = ticks
        too_few = len(ticks) < 3 and not crowded(finer, 2, upright=upright)
        return finer if finer and too_few else ticks

    def _choices(self) -> Iterator[Floats]:
        low, high = sorted(self.limits)
        if self.axis.log and high > 3 * low:  # Over less, it is nearly linear.
            return _round_ratios(low, high, self.axis.most)
        return round_numbers(low, high, self.axis.most, least_step=int(self.axis.whole))


def crowded(ticks: list[tuple[float, str]], clear: float, *, upright: bool = False) -> bool:
    """Whether any two labels would come within so many points of each other."""
    sizes = np.array([TICK_SIZE if upright else points_wide(text, TICK_SIZE) for _, text in ticks])
    apart = np.abs(np.diff([place for place, _ in ticks]))
    return bool(np.any(apart < (sizes[1:] + sizes[:-1]) / 2 + clear))
