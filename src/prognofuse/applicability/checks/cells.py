"""What is the matter with each cell of new patients' values."""

from collections.abc import Collection, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.applicability.checks.batches import unadjusted
from prognofuse.applicability.checks.reference import Reference, references
from prognofuse.applicability.checks.units import far_limits, is_beyond
from prognofuse.cohort.model import Texts
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.fills import fills_conditionally
from prognofuse.results.model_card import ModelCard
from prognofuse.tables.blocks import marked_cells
from prognofuse.tables.values.rules import POOLED


class Doubt(IntEnum):
    """What is the matter with one cell, the gravest last. Its words are `caution.<name>`."""

    NONE = 0
    EMPTY = 1
    ZERO = 2  # `none` in a count.
    OUTSIDE = 3  # Outside the development range.
    NEAREST = 4  # An unseen grade, which took its nearest neighbour.
    POOLED = 5  # An unseen category, which joined the rare ones of development.
    UNSEEN = 6  # Any other unseen category, which counts as empty.
    CODE = 7  # Not one of the two codes of development.
    NO_BATCH = 8  # The scanner is not given, so the patient's values are not harmonised.
    NEW_BATCH = 9  # Nor are they for a scanner that the model does not know.
    FAR = 10
    IMPOSSIBLE = 11


class CellCheck:
    """A model's limits as arrays, worked out once for any number of runs of patients.

    `feature_views` has each computed feature's place among the `views`, and -1 for other inputs.
    `is_batch` marks the inputs that only name a scanner or other batch.
    """

    def __init__(self, model: Model, card: ModelCard | None, kept: Collection[str]) -> None:
        self._model, self._kept = model, kept
        self.references = known = references(model, card)
        self.estimates_empty = fills_conditionally(model.root)
        self.is_batch = np.array([each.column.rule.batch for each in known])
        views = [each.column.view if each.is_feature else None for each in known]
        self.feature_views, self.views = pd.factorize(np.array(views, dtype=object))
        self.is_feature = self.feature_views >= 0
        self._positions = {each.key: j for j, each in enumerate(known)}
        self._low, self._high = np.array([(each.low, each.high) for each in known]).T.copy()
        self._pairs = [j for j, each in enumerate(known) if len(each.codes) == 2]
        self._codes = np.array([known[j].codes for j in self._pairs]).reshape(-1, 2).T
        self._limits = np.zeros((len(known), 5))
        self._has_limits = np.zeros(len(known), dtype=bool)

    def marks(self, values: Floats, written: Mapping[str, Texts]) -> NDArray[np.int8]:
        """Each cell's `Doubt`. Only the numbers outside the range need a closer look."""
        cells = np.isnan(values).view(np.int8)
        rows, columns = marked_cells((values < self._low) | (values > self._high))
        own, (least, most, *far) = values[rows, columns], self._limits_of(columns).T
        reasons = [(own < least) | (own > most), is_beyond(own, *far)]
        cells[rows, columns] = np.select(reasons, [Doubt.IMPOSSIBLE, Doubt.FAR], Doubt.OUTSIDE)

        coded, marks = values[:, self._pairs], cells[:, self._pairs]
        strange = np.isfinite(coded) & (coded != self._codes[0]) & (coded != self._codes[1])
        cells[:, self._pairs] = np.where(strange & (marks != Doubt.IMPOSSIBLE), Doubt.CODE, marks)
        for key in written.keys() & self._positions.keys():
            rows, j = np.flatnonzero(written[key] != ""), self._positions[key]
            cells[rows, j] = _of_written(self.references[j], values[rows, j])
        for j, as_given in unadjusted(self._model, values) if self.is_batch.any() else ():
            named = cells[:, j] != Doubt.EMPTY
            cells[:, j] = np.select([as_given & named, as_given], [Doubt.NEW_BATCH, Doubt.NO_BATCH])
        return cells

    def _limits_of(self, columns: NDArray[np.intp]) -> Floats:
        """What is possible, and the `far_limits`. One patient needs few of a wide model's."""
        for j in np.unique(columns[~self._has_limits[columns]]).tolist():
            each = self.references[j]
            self._limits[j] = *_possible(each, each.key in self._kept), *far_limits(each)
            self._has_limits[j] = True
        return self._limits[columns]


def _of_written(reference: Reference, values: Floats) -> NDArray[np.int64]:
    """What became of unseen categories, or of `none` among numbers."""
    empty, levels = np.isnan(values), reference.column.rule.levels
    if reference.column.rule.kind == "number":
        return np.where(empty, Doubt.EMPTY, Doubt.ZERO)
    pooled = values == (levels.index(POOLED) if POOLED in levels else np.nan)
    return np.select([empty, pooled], [Doubt.UNSEEN, Doubt.POOLED], Doubt.NEAREST)


def _possible(reference: Reference, kept: bool) -> tuple[float, float]:
    """Vouching for a column lifts every limit but the sign of a quantity that its header names."""
    least, most = -np.inf, np.inf
    if reference.possible:
        least, most = (0, np.inf) if kept else reference.possible
    elif reference.seems_unsigned and not kept:
        least = 0
    return least, max(most, reference.high)
