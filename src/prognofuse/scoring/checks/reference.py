"""What a model file tells of one input in development. Any of it may be absent."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from scipy.special import ndtri

from prognofuse.predictor import Model
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.checks.quantities import Quantity, is_derived, quantity_named
from prognofuse.tables import Column

IQR_IN_SDS = 1.349
_USUAL_COHORT = 200  # Stands in where no card gives the size.


@dataclass(frozen=True)
class Reference:
    """A model saved from Python has only `low` and `high`; a study's card adds the rest."""

    key: str
    column: Column
    low: float = -math.inf
    high: float = math.inf
    n: int = _USUAL_COHORT
    quartiles: tuple[float, float, float] | None = None
    mean: float | None = None
    shares: dict[str, float] = field(default_factory=dict)  # of each category, or of a few codes

    @property
    def has_range(self) -> bool:
        return math.isfinite(self.high - self.low)

    @cached_property
    def quantity(self) -> Quantity | None:
        """What the header names, unless the development values show that it is something else."""
        return quantity_named(self.column.name) if self.low >= 0 else None

    @cached_property
    def codes(self) -> list[float]:
        """A number's values, if they were a few one-digit codes."""
        if self.shares:
            small = all(
                level.lstrip("-").isdigit() and abs(int(level)) < 10 for level in self.shares
            )
            return sorted(map(float, self.shares)) if small else []
        is_pair = (self.low, self.high) in ((0, 1), (1, 2)) and not self.column.rule.fraction
        return [self.low, self.high] if is_pair and not self.quartiles else []

    @cached_property
    def typical(self) -> float:
        """The median or, failing that, the middle of the range on the log scale."""
        if self.quartiles:
            return self.quartiles[1]
        return math.sqrt(self.low * self.high) if self.low > 0 else (self.low + self.high) / 2

    @cached_property
    def log_spreads(self) -> tuple[float, float]:
        """The SD of the logarithms, judged from the quartiles, and then also from the range.

        The second is the larger where values form clusters, or have long tails.
        """
        # Blom's approximation to the largest of n normal values.
        largest = ndtri((self.n - 0.375) / (self.n + 0.25)) if self.n > 2 else 0.5
        if self.low > 0:
            by_range = math.log(self.high / self.low) / (2 * largest)
        else:  # Only the upper half has logarithms.
            by_range = math.log(self.high / self.typical) / largest if self.quartiles else 1.0
        if not self.quartiles:
            return by_range, by_range
        q1, median, q3 = self.quartiles
        width = math.log(q3 / q1) if q1 > 0 else 2 * math.log(q3 / median)
        return width / IQR_IN_SDS or by_range, max(width / IQR_IN_SDS, by_range)

    @cached_property
    def possible(self) -> tuple[float, float] | None:
        """The values that a patient can have, in the unit of development, if the header tells."""
        if not self.quantity:
            return None
        # By the median, since development may have held a mistyped value.
        centre = self.typical if self.quartiles else self.high
        for least, most in self.quantity.limits:
            if least <= centre <= most:
                return (least if self.low >= least else 0), most
        return 0, math.inf

    @property
    def seems_unsigned(self) -> bool:
        """Whether the values stopped at 0, crowded against it, or kept far above it."""
        if not self.has_range or self.low < 0 or is_derived(self.column.name):
            return False
        crowded = self.quartiles and 3 * self.typical < self.high - self.typical
        return bool(self.low == 0 or crowded or 5 * self.low >= self.high)


def references(model: Model, card: ModelCard | None) -> list[Reference]:
    """One for each of the model's inputs, in their order."""
    found = []
    for key, column in model.columns.items():
        low, high = model.ranges.get(key, (-math.inf, math.inf))
        if card is None:
            found.append(Reference(key, column, low, high))
            continue
        summary = card.columns[key]
        own = summary.description
        quartiles = None
        if own.q1 is not None and own.median is not None and own.q3 is not None:
            # The card describes the whole cohort, and the range only those who trained the model.
            quartiles = own.q1, own.median, own.q3
            low, high = min(low, own.q1), max(high, own.q3)
        counts = zip(summary.levels, own.counts, strict=True)
        shares = {level: count / max(own.n, 1) for level, count in counts}
        found.append(Reference(key, column, low, high, own.n, quartiles, own.mean, shares))
    return found
