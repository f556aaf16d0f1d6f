"""What calls for care in each new patient's values, and who can have no risk."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.applicability.checks.batches import harmonised_columns, unadjusted
from prognofuse.applicability.checks.columns import check_columns
from prognofuse.applicability.checks.reference import Reference, references
from prognofuse.applicability.checks.units import far_limits, is_beyond
from prognofuse.cohort.findings import Finding
from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.extracted import cautions_of
from prognofuse.messages import Language, Message, message
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.fills import fills_conditionally
from prognofuse.results.model_card import ModelCard
from prognofuse.tables.values.rules import POOLED

Mask = NDArray[np.bool_]
_LISTED = 5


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


_COUNTED = (Doubt.EMPTY, Doubt.OUTSIDE)


@dataclass(frozen=True)
class Doubts:
    """`cells` holds a `Doubt` for each of the encoded `values`. `general` ones concern everyone."""

    references: Sequence[Reference]
    values: Floats
    written: Mapping[str, Texts]
    cells: NDArray[np.int8]
    general: list[Message]
    estimates_empty: bool  # Whether the model's fill is conditional.

    @classmethod
    def of(
        cls,
        model: Model,
        card: ModelCard | None,
        values: Floats,
        written: Mapping[str, Texts],
        kept: Collection[str] = (),
        same_units: bool = False,
        findings: Sequence[Finding] = (),
    ) -> Self:
        """Judge new patients. Raises InputError for a column in another unit or coding."""
        known = references(model, card)
        general = cautions_of(findings)
        if not same_units:
            harmonised = harmonised_columns(model, values)
            if doubtful := check_columns(known, values, written, kept, harmonised):
                general.append(message("caution.shifted", columns=doubtful))
        if card and card.dropped_censored:
            general.append(message("caution.dropped_censored"))
        cells = _marked(known, values, written, kept)
        for j, rows in unadjusted(model, values):
            named = cells[:, j] != Doubt.EMPTY
            cells[:, j] = np.select([rows & named, rows], [Doubt.NEW_BATCH, Doubt.NO_BATCH])
        return cls(known, values, written, cells, general, fills_conditionally(model.root))

    @cached_property
    def without_values(self) -> Mask:
        return np.all(np.isnan(self.values) | self.is_batch, axis=1).reshape(-1)

    @cached_property
    def is_batch(self) -> Mask:
        """The inputs that only name a scanner or other batch."""
        return np.array([each.column.rule.batch for each in self.references])

    def n_unadjusted(self) -> dict[str, int]:
        """By batch column, the patients whose risks come from values that were not harmonised."""
        positions = np.flatnonzero(self.is_batch).tolist()
        counts = np.count_nonzero(self.cells[:, positions][self.scored], axis=0).tolist()
        return {self.references[j].key: n for j, n in zip(positions, counts, strict=True) if n}

    @cached_property
    def impossible(self) -> Mask:
        """The patients with a value that nobody can have."""
        return (self.cells == Doubt.IMPOSSIBLE).any(axis=1)

    @cached_property
    def scored(self) -> Mask:
        """The patients who get a risk."""
        return ~(self.without_values | self.impossible)

    def of_patient(self, row: int) -> list[Message]:
        """Why a patient has no risk or, the gravest first, why it may be less reliable."""
        cells = self.cells[row]
        if self.impossible[row]:
            return [self._about(Doubt.IMPOSSIBLE, row)]
        present = [Doubt(code) for code in np.unique(cells[cells > 0])[::-1]]
        if self.without_values[row]:
            unseen = [self._about(Doubt.UNSEEN, row)] if Doubt.UNSEEN in present else []
            return [message("caution.no_values"), *unseen]
        return [*(self._about(doubt, row) for doubt in present), *self.general]

    def texts(self, say: Language) -> NDArray[np.object_]:
        """Each patient's cautions as one text. Patients with the same doubts are worded once."""
        counts = [
            np.count_nonzero(self.cells[:, columns] == doubt, axis=1)
            for columns in self._features.values()
            for doubt in _COUNTED
        ]
        named = np.where(self._is_counted(self.cells), 0, self.cells) if counts else self.cells
        kinds = pd.factorize(np.array([row.tobytes() for row in named], dtype=object))[0]
        for labels in (*self.written.values(), *counts):
            codes, distinct = pd.factorize(labels)
            kinds = pd.factorize(kinds * len(distinct) + codes)[0]
        kinds = np.where(self.impossible, -1 - np.arange(len(kinds)), kinds)  # They quote values.
        _, rows, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        worded = [say.sentences(*map(say.render, self.of_patient(row))) for row in rows]
        return np.array(worded, dtype=object)[kinds]

    @cached_property
    def _features(self) -> dict[str, list[int]]:
        """The positions of the computed features, by view."""
        views = defaultdict(list)
        for j, each in enumerate(self.references):
            if each.is_feature:
                views[each.column.view].append(j)
        return views

    @cached_property
    def _is_feature(self) -> Mask:
        return np.array([each.is_feature for each in self.references])

    def _is_counted(self, cells: NDArray[np.int8]) -> Mask:
        """Among hundreds of features, nearly everyone has a few such cells. They go unnamed."""
        return self._is_feature & ((cells == _COUNTED[0]) | (cells == _COUNTED[1]))

    def _about(self, doubt: Doubt, row: int) -> Message:
        marked, counted = self.cells[row] == doubt, self._is_counted(self.cells[row])
        positions = np.flatnonzero(marked & ~counted)
        by_view = [
            message("caution.item.features", n=n, view=view)
            for view, columns in self._features.items()
            if (n := np.count_nonzero((marked & counted)[columns]))
        ]
        items = [*by_view, *(self._item(doubt, row, j) for j in positions[:_LISTED])]
        keys = [self.references[j].key for j in positions[:_LISTED]]
        estimated = doubt == Doubt.EMPTY and self.estimates_empty
        code = "caution.estimated" if estimated else f"caution.{doubt.name.lower()}"
        return message(code, columns=keys, items=items, n_items=len(by_view) + len(positions))

    def _item(self, doubt: Doubt, row: int, j: int) -> Message | str:
        reference, value = self.references[j], self.values[row, j]
        key = reference.key
        match doubt:
            case Doubt.EMPTY | Doubt.NO_BATCH | Doubt.NEW_BATCH:
                return key
            case Doubt.IMPOSSIBLE:
                return message("caution.item.value", column=key, value=value)
            case Doubt.ZERO | Doubt.POOLED | Doubt.UNSEEN:
                return message("caution.item.text", column=key, text=self.written[key][row])
            case Doubt.NEAREST:
                text, level = self.written[key][row], reference.column.rule.levels[int(value)]
                return message("caution.item.nearest", column=key, text=text, level=level)
        return message("caution.item.range", column=key, low=reference.low, high=reference.high)


def _marked(
    known: Sequence[Reference], values: Floats, written: Mapping[str, Texts], kept: Collection[str]
) -> NDArray[np.int8]:
    """Each cell's doubt. Only the numbers outside the range need a closer look."""
    low, high = np.array([(each.low, each.high) for each in known]).T
    outside, cells = (values < low) | (values > high), np.isnan(values).astype(np.int8)
    limits = np.zeros((len(known), 5))
    for j in np.flatnonzero(outside.any(axis=0)).tolist():
        limits[j] = *_possible(known[j], known[j].key in kept), *far_limits(known[j])
    own, (least, most, *far) = values[outside], limits[np.nonzero(outside)[1]].T
    reasons = [(own < least) | (own > most), is_beyond(own, *far)]
    cells[outside] = np.select(reasons, [Doubt.IMPOSSIBLE, Doubt.FAR], Doubt.OUTSIDE)
    for j, each in enumerate(known):
        if len(each.codes) == 2:
            strange = np.isfinite(values[:, j]) & (values[:, j, None] != each.codes).all(axis=1)
            cells[strange & (cells[:, j] != Doubt.IMPOSSIBLE), j] = Doubt.CODE
        if (texts := written.get(each.key)) is not None:
            rows = np.flatnonzero(texts != "")
            cells[rows, j] = _of_written(each, values[rows, j])
    return cells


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
