"""How the values of one column are spread. It is for the user's own screen, and is never shared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prognofuse.tables.blocks import Floats, column_blocks, count_distinct, sorted_quantiles, tally
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.infer import FEW_VALUES, Typed
from prognofuse.tables.values.text import cell_text, excerpt

_BINS = 20
_COMMONEST = 8  # Of the texts in a column that is not typed.


@dataclass(frozen=True)
class Distribution:
    """`counts` are of `levels` or, if there are none, of equal bins over the range.

    `five_numbers` are the least value, the quartiles and the greatest, in a column of numbers.
    """

    counts: Sequence[int] = ()
    levels: Sequence[str] = ()
    five_numbers: Sequence[float] = ()


class Spread(NamedTuple):
    """A column's empty cells, its different values, and how those are distributed."""

    n_missing: int
    n_distinct: int
    distribution: Distribution


def of_values(typed: Typed) -> Spread:
    """Of a typed column that has a value."""
    if typed.rule.kind == "number":
        return next(of_numbers(typed.values[:, None]))
    codes = typed.values[~np.isnan(typed.values)].astype(np.intp)
    counts = np.bincount(codes, minlength=len(typed.rule.levels))
    distribution = Distribution(counts.tolist(), typed.rule.levels)
    return Spread(len(typed.values) - len(codes), int(np.count_nonzero(counts)), distribution)


def of_numbers(X: Floats) -> Iterator[Spread]:
    """Of each column. A few different numbers are counted as levels."""
    for block in column_blocks(*X.shape):
        ordered = np.sort(X[:, block], axis=0)
        n_missing = np.count_nonzero(np.isnan(ordered), axis=0).tolist()
        quantiles = sorted_quantiles(ordered, [0, 0.25, 0.5, 0.75, 1])
        five_numbers, bins = quantiles.T.tolist(), _histograms(ordered, *quantiles[[0, -1]])
        for j, n_distinct in enumerate(count_distinct(ordered).tolist()):
            counts, levels = bins[j], list[str]()
            if n_distinct <= FEW_VALUES:
                each = Counter(ordered[: len(X) - n_missing[j], j].tolist())
                counts, levels = list(each.values()), list(map(cell_text, each))
            yield Spread(
                n_missing[j], n_distinct, Distribution(counts, levels or (), five_numbers[j])
            )


def _histograms(X: Floats, low: Floats, high: Floats) -> list[list[int]]:
    """Whole numbers get bins of a whole width, or some bins would hold more numbers than others."""
    has_fractions = (np.floor(X) < X).any(axis=0)
    width = np.where(has_fractions & (low < high), (high - low) / _BINS, (high - low) // _BINS + 1)
    bins = np.nan_to_num(np.minimum((X - low) // width, _BINS - 1) + 1).astype(np.intp)
    counts = tally(bins, np.ones(len(X)))[1:].astype(int).T.tolist()
    return [own[:used] for own, used in zip(counts, bins.max(axis=0).tolist(), strict=True)]


def of_texts(cells: Cells) -> Spread:
    """The commonest texts of a column that is not typed."""
    texts, counts, _ = cells.distinct
    ranked = np.argsort(-counts, kind="stable")[: _COMMONEST + 1]
    commonest = [i for i in ranked if texts[i].strip() and counts[i]][:_COMMONEST]
    distribution = Distribution(counts[commonest].tolist(), [excerpt(texts[i]) for i in commonest])
    empty = np.array([not text.strip() for text in texts])
    return Spread(int(counts[empty].sum()), int(np.sum(~empty)), distribution)
