"""What a model file tells of one input in development. Any of it may be absent."""

import math
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

from prognofuse.predictor import Model
from prognofuse.predictor.fills import typical_inputs
from prognofuse.results.model_card import ColumnSummary, ModelCard
from prognofuse.results.patients.columns import WIDE_VIEW
from prognofuse.tables import Column
from prognofuse.tables.values.names import words
from prognofuse.tables.values.numeric.quantities import Quantity, is_derived, quantity_named
from prognofuse.tables.values.rules import spans_a_count

IQR_IN_SDS = 1.349
_PLAIN_NAME = re.compile(r"[A-Z]?[a-z]+(?:[ _][a-z]+)? ?(?:\(.*\))?|[\u4e00-\u9fff]+.*")
_ONE_DIGIT = re.compile(r"-?[0-9]")
_FAMILY = 5  # Columns that share a prefix.
_USUAL_COHORT = 200  # Stands in where no card gives the size.


@dataclass  # A frozen one takes five times as long to make, and a model may have 20,000 inputs.
class Reference:
    """A model saved from Python has its range and perhaps its median; a card adds the rest."""

    key: str
    column: Column
    low: float = -math.inf
    high: float = math.inf
    n: int = _USUAL_COHORT
    quartiles: tuple[float, float, float] | None = None
    mean: float | None = None
    median: float | None = None  # Without a card, what the model puts in an empty cell.
    shares: dict[str, float] = field(default_factory=dict)  # of each category, or of a few codes
    in_bulk: bool = False  # One of many columns that a program computed, as for an image or genes.

    @property
    def has_range(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def has_median(self) -> bool:
        return self.quartiles is not None or self.median is not None

    @cached_property
    def quantity(self) -> Quantity | None:
        """What the header names, unless the development values show that it is something else."""
        found = quantity_named(self.column.name) if self.low >= 0 else None
        if found and self.in_bulk and not found.is_amount:  # TG_rnaseq is a gene, and can be 0.
            is_whole = re.fullmatch(found.names, words(self.column.name))
            return found._replace(limits=((0, math.inf),)) if is_whole else None
        return found

    @cached_property
    def is_feature(self) -> bool:
        """Whether it is a computed feature with no unit that its header tells."""
        return self.in_bulk and not (self.quantity and self.quantity.names)

    @cached_property
    def codes(self) -> list[float]:
        """A number's values, if they were a few one-digit codes."""
        if self.column.rule.kind != "number":
            return []
        if self.shares:
            small = all(map(_ONE_DIGIT.fullmatch, self.shares))
            return sorted(map(float, self.shares)) if small else []
        is_pair = (self.low, self.high) in ((0, 1), (1, 2)) and not self.column.rule.fraction
        return [self.low, self.high] if is_pair and not self.quartiles else []

    @cached_property
    def typical(self) -> float:
        """The median or, failing that, the middle of the range on the log scale, which may be 0."""
        if self.quartiles:
            return self.quartiles[1]
        if self.median is not None:
            return self.median
        return math.sqrt(self.low * self.high) if self.low > 0 else 0

    @cached_property
    def log_spreads(self) -> tuple[float, float]:
        """The SD of the logarithms, judged from the quartiles, and then also from the range.

        The second is the larger where values form clusters, or have long tails.
        """
        if self.typical <= 0:  # Amounts that are mostly 0 are as skewed as any.
            return 1.0, 1.0
        # Blom's approximation to the largest of n normal values.
        largest = NormalDist().inv_cdf((self.n - 0.375) / (self.n + 0.25)) if self.n > 2 else 0.5
        if self.low > 0:
            by_range = math.log(self.high / self.low) / (2 * largest)
        else:  # Only the upper half has logarithms.
            by_range = math.log(self.high / self.typical) / largest
        by_range = by_range or 0.1  # Most values lay at the top of the range.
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
        centre = self.typical if self.has_median else self.high
        for least, most in self.quantity.limits:
            if least <= centre <= most:
                return (least if self.low >= least else 0), most
        return 0, math.inf

    @property
    def seems_unsigned(self) -> bool:
        """Whether the values stopped at 0, crowded against it, or kept far above it."""
        if not self.has_range or self.low < 0 or self.in_bulk or is_derived(self.column.name):
            return False
        crowded = self.has_median and 3 * self.typical < self.high - self.typical
        return bool(self.low == 0 or crowded or 5 * self.low >= self.high)

    @cached_property
    def zero_is_far(self) -> bool:
        """Whether the values kept so far above 0 that a 0 is likelier to mean "not known"."""
        is_amount = self.quantity is not None and self.quantity.is_amount
        could_be_none = is_amount or self.is_feature or spans_a_count(self.low, self.high)
        return 0 < self.high <= 5 * self.low and not could_be_none


def _medians(model: Model) -> dict[int, float]:
    """Of the numbers, by their positions among the inputs."""
    typical = zip(model.columns.values(), typical_inputs(model).tolist(), strict=True)
    return {
        j: value
        for j, (column, value) in enumerate(typical)
        if column.rule.kind == "number" and not math.isnan(value)
    }


def _in_bulk(model: Model) -> set[str]:
    """The columns of wide views. A plain name of no family is clinical data in the same table."""
    sizes = Counter(model.columns[key].view for key in model.predictors)
    columns = ((key, model.columns[key]) for key in model.predictors)
    wide = {key: each.name for key, each in columns if sizes[each.view] > WIDE_VIEW}
    families = Counter(name.partition("_")[0] for name in wide.values())
    return {
        key
        for key, name in wide.items()
        if not _PLAIN_NAME.fullmatch(name) or families[name.partition("_")[0]] >= _FAMILY
    }


class _ByIdentity(NamedTuple):
    """A key for the cache: a calculator asks about the same model for every patient."""

    model: Model
    card: ModelCard | None

    def __hash__(self) -> int:
        return id(self.model.columns)

    def __eq__(self, other: Any) -> bool:
        mine, theirs = ((m.columns, m.ranges, card or m.root) for m, card in (self, other))
        return all(map(operator.is_, mine, theirs))


def references(model: Model, card: ModelCard | None) -> Sequence[Reference]:
    """One for each of the model's inputs, in their order."""
    return _references(_ByIdentity(model, card))


@lru_cache(maxsize=4)
def _references(known: _ByIdentity) -> Sequence[Reference]:
    model, card = known
    found, medians, bulk = [], {} if card else _medians(model), _in_bulk(model)
    for j, (key, column) in enumerate(model.columns.items()):
        low, high = model.ranges.get(key, (-math.inf, math.inf))
        if card is None:
            found.append(
                Reference(key, column, low, high, median=medians.get(j), in_bulk=key in bulk)
            )
            continue
        found.append(summarised(key, column, low, high, card.columns[key], key in bulk))
    return found


def summarised(
    key: str, column: Column, low: float, high: float, summary: ColumnSummary, in_bulk: bool = False
) -> Reference:
    """From a card's summary of the whole cohort, and the range of those who trained the model."""
    own, quartiles = summary.description, None
    if own.q1 is not None and own.median is not None and own.q3 is not None:
        quartiles = own.q1, own.median, own.q3
        low, high = min(low, own.q1), max(high, own.q3)
        if low < 0 < own.q1 and quantity_named(column.name):  # Development held a typing error.
            low = 0
    counts = zip(summary.levels, own.counts, strict=True)
    shares = {level: count / max(own.n, 1) for level, count in counts}
    return Reference(key, column, low, high, own.n, quartiles, own.mean, None, shares, in_bulk)
