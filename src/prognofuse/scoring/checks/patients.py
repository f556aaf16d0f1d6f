"""What calls for care in each new patient's values, and who can have no risk."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.model import Texts
from prognofuse.messages import Language, Message, message
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.checks.columns import check_columns
from prognofuse.scoring.checks.reference import Reference, references
from prognofuse.scoring.checks.units import is_far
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
    FAR = 8
    IMPOSSIBLE = 9


@dataclass(frozen=True)
class Doubts:
    """`cells` holds a `Doubt` for each of the encoded `values`. `general` ones concern everyone."""

    references: Sequence[Reference]
    values: Floats
    written: Mapping[str, Texts]
    cells: NDArray[np.int8]
    general: list[Message]

    @classmethod
    def of(
        cls,
        model: Model,
        card: ModelCard | None,
        values: Floats,
        written: Mapping[str, Texts],
        kept: Collection[str] = (),
    ) -> Self:
        """Judge new patients. Raises InputError for a column in another unit or coding."""
        known = references(model, card)
        general = []
        if doubtful := check_columns(known, values, written, kept):
            general.append(message("caution.shifted", columns=doubtful))
        if card and card.dropped_censored:
            general.append(message("caution.dropped_censored"))
        cells = np.isnan(values).astype(np.int8)
        for j, each in enumerate(known):
            _mark(cells[:, j], each, values[:, j], written.get(each.key))
            cells[_impossible(each, values[:, j], each.key in kept), j] = Doubt.IMPOSSIBLE
        return cls(known, values, written, cells, general)

    @cached_property
    def without_values(self) -> Mask:
        return np.isnan(self.values).all(axis=1)

    @cached_property
    def impossible(self) -> Mask:
        """The patients with a value that nobody can have."""
        return (self.cells == Doubt.IMPOSSIBLE).any(axis=1)

    @property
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
        kinds = pd.factorize(np.array([row.tobytes() for row in self.cells], dtype=object))[0]
        for labels in self.written.values():
            codes, distinct = pd.factorize(labels)
            kinds = pd.factorize(kinds * len(distinct) + codes)[0]
        kinds = np.where(self.impossible, -1 - np.arange(len(kinds)), kinds)  # They quote values.
        _, rows, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        worded = [say.sentences(*map(say.render, self.of_patient(row))) for row in rows]
        return np.array(worded, dtype=object)[kinds]

    def _about(self, doubt: Doubt, row: int) -> Message:
        positions = np.flatnonzero(self.cells[row] == doubt)
        items = [self._item(doubt, row, j) for j in positions[:_LISTED]]
        keys = [self.references[j].key for j in positions[:_LISTED]]
        code = f"caution.{doubt.name.lower()}"
        return message(code, columns=keys, items=items, n_items=len(positions))

    def _item(self, doubt: Doubt, row: int, j: int) -> Message | str:
        reference, value = self.references[j], self.values[row, j]
        key = reference.key
        match doubt:
            case Doubt.EMPTY:
                return key
            case Doubt.IMPOSSIBLE:
                return message("caution.item.value", column=key, value=value)
            case Doubt.ZERO | Doubt.POOLED | Doubt.UNSEEN:
                return message("caution.item.text", column=key, text=self.written[key][row])
            case Doubt.NEAREST:
                text, level = self.written[key][row], reference.column.rule.levels[int(value)]
                return message("caution.item.nearest", column=key, text=text, level=level)
        return message("caution.item.range", column=key, low=reference.low, high=reference.high)


def _mark(
    cells: NDArray[np.int8], reference: Reference, values: Floats, texts: Texts | None
) -> None:
    """Write one column's doubts into `cells`, in which the empty ones are marked already."""
    empty = np.isnan(values)
    if reference.column.rule.kind == "category":
        if texts is not None:
            levels = reference.column.rule.levels
            pooled = values == (levels.index(POOLED) if POOLED in levels else np.nan)
            doubts = np.select([empty, pooled], [Doubt.UNSEEN, Doubt.POOLED], Doubt.NEAREST)
            cells[texts != ""] = doubts[texts != ""]
        return
    cells[(values < reference.low) | (values > reference.high)] = Doubt.OUTSIDE
    if len(reference.codes) == 2:
        cells[~empty & ~np.isin(values, reference.codes)] = Doubt.CODE
    elif reference.has_range and reference.low < reference.high:
        cells[is_far(reference, values)] = Doubt.FAR
    if texts is not None:
        cells[(texts != "") & ~empty] = Doubt.ZERO


def _impossible(reference: Reference, values: Floats, kept: bool) -> Mask:
    """Vouching for a column lifts every limit but the sign of a quantity that its header names."""
    least, most = -np.inf, np.inf
    if reference.possible:
        least, most = (0, np.inf) if kept else reference.possible
    elif reference.seems_unsigned and not kept:
        least = 0
    return (values < least) | (values > max(most, reference.high))
