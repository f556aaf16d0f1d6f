"""What calls for care in each new patient's values, and who can have no risk."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.applicability.checks.batches import harmonised_columns
from prognofuse.applicability.checks.cells import CellCheck, Doubt
from prognofuse.applicability.checks.columns import check_columns
from prognofuse.applicability.checks.reference import references
from prognofuse.cohort.findings import Finding
from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.extracted import cautions_of
from prognofuse.cohort.reading.known.inputs import Inputs
from prognofuse.messages import Language, Message, message
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.results.model_card import ModelCard
from prognofuse.tables.blocks import marked_cells

Mask = NDArray[np.bool_]
_LISTED = 5
# Among hundreds of features, nearly everyone has a few such cells. They are counted, not named.
_COUNTED = (Doubt.EMPTY, Doubt.OUTSIDE)


def general_cautions(
    model: Model,
    card: ModelCard | None,
    values: Floats | Inputs,
    written: Mapping[str, Texts],
    kept: Collection[str] = (),
    same_units: bool = False,
    findings: Sequence[Finding] = (),
) -> list[Message]:
    """Those that concern everyone. Raises InputError for a column in another unit or coding."""
    general = cautions_of(findings)
    if not same_units:
        harmonise = partial(harmonised_columns, model)
        if doubtful := check_columns(references(model, card), values, written, kept, harmonise):
            general.append(message("caution.shifted", columns=doubtful))
    if card and card.dropped_censored:
        general.append(message("caution.dropped_censored"))
    return general


def worded(cautions: NDArray[np.object_], say: Language) -> NDArray[np.object_]:
    """`Doubts.cautions` as one text for each patient. A list that is shared is worded once."""
    kinds = pd.factorize(np.fromiter(map(id, cautions), np.uintp, len(cautions)))[0]
    firsts = np.unique(kinds, return_index=True)[1]
    texts = [say.sentences(*map(say.render, each)) for each in cautions[firsts]]
    return np.array(texts, dtype=object)[kinds]


@dataclass(frozen=True)
class Doubts:
    """About some patients' encoded `values`. The `general` cautions concern everyone."""

    check: CellCheck
    values: Floats
    written: Mapping[str, Texts]
    general: list[Message]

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
        general = general_cautions(model, card, values, written, kept, same_units, findings)
        return cls(CellCheck(model, card, kept), values, written, general)

    @cached_property
    def cells(self) -> NDArray[np.int8]:
        """A `Doubt` for each value."""
        return self.check.marks(self.values, self.written)

    @cached_property
    def marked(self) -> tuple[Positions, Positions]:
        """The rows and columns of the cells that have any doubt."""
        return marked_cells(self.cells != Doubt.NONE)

    @cached_property
    def without_values(self) -> Mask:
        return np.all(np.isnan(self.values) | self.check.is_batch, axis=1).reshape(-1)

    def n_unadjusted(self) -> dict[str, int]:
        """By batch column, the patients whose risks come from values that were not harmonised."""
        positions, known = np.flatnonzero(self.check.is_batch).tolist(), self.check.references
        counts = np.count_nonzero(self.cells[:, positions][self.scored], axis=0).tolist()
        return {known[j].key: n for j, n in zip(positions, counts, strict=True) if n}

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
        columns: dict[int, list[int]] = {}
        named = np.flatnonzero(self._named[row])
        for j, doubt in zip(named.tolist(), self._named[row, named].tolist(), strict=True):
            columns.setdefault(doubt, []).append(j)
        counted = dict[int, list[int]](zip(_COUNTED, self._counted[row].tolist(), strict=True))

        def about(doubt: int) -> Message:
            return self._about(Doubt(doubt), row, columns.get(doubt, []), counted.get(doubt, []))

        if self.impossible[row]:
            return [about(Doubt.IMPOSSIBLE)]
        if self.without_values[row]:
            unseen = [about(Doubt.UNSEEN)] if Doubt.UNSEEN in columns else []
            return [message("caution.no_values"), *unseen]
        present = {*columns, *(doubt for doubt, counts in counted.items() if any(counts))}
        return [*map(about, sorted(present, reverse=True)), *self.general]

    def cautions(self, known: dict[Hashable, list[Message]]) -> NDArray[np.object_]:
        """Everyone's `of_patient`. Those with the same doubts share a list, which `known` keeps."""
        rows, columns = marked_cells(self._named != Doubt.NONE)
        named = (columns * len(Doubt) + self._named[rows, columns]).astype(np.int32).tobytes()
        bounds = (4 * np.searchsorted(rows, np.arange(len(self.values) + 1))).tolist()
        kinds = zip(
            (named[start:stop] for start, stop in pairwise(bounds)),
            *(counts for of_view in self._counted.T.tolist() for counts in of_view),
            *(texts.tolist() for texts in self.written.values()),
            strict=True,
        )
        cautions = np.empty(len(self.values), dtype=object)
        for row, (kind, impossible) in enumerate(zip(kinds, self.impossible.tolist(), strict=True)):
            if impossible:  # Their cautions quote values.
                cautions[row] = self.of_patient(row)
            elif (found := known.get(kind)) is None:
                cautions[row] = known.setdefault(kind, self.of_patient(row))
            else:
                cautions[row] = found
        return cautions

    def texts(self, say: Language) -> NDArray[np.object_]:
        """Each patient's cautions as one text."""
        return worded(self.cautions({}), say)

    @cached_property
    def _named(self) -> NDArray[np.int8]:
        """`cells`, without those that are only counted."""
        cells = self.cells
        is_counted = self.check.is_feature & ((cells == _COUNTED[0]) | (cells == _COUNTED[1]))
        return cells * ~is_counted

    @cached_property
    def _counted(self) -> NDArray[np.intp]:
        """The others: patients x counted doubts x views of features."""
        rows, columns = self.marked
        marks, views = self.cells[rows, columns], self.check.feature_views[columns]
        counts = np.zeros((len(self.values), len(_COUNTED), len(self.check.views)), dtype=np.intp)
        for i, doubt in enumerate(_COUNTED):
            chosen = (marks == doubt) & (views >= 0)
            np.add.at(counts[:, i], (rows[chosen], views[chosen]), 1)
        return counts

    def _about(self, doubt: Doubt, row: int, positions: list[int], counts: list[int]) -> Message:
        by_view = [
            message("caution.item.features", n=n, view=view)
            for view, n in zip(self.check.views, counts, strict=False)
            if n
        ]
        items = [*by_view, *(self._item(doubt, row, j) for j in positions[:_LISTED])]
        keys = [self.check.references[j].key for j in positions[:_LISTED]]
        estimated = doubt == Doubt.EMPTY and self.check.estimates_empty
        code = "caution.estimated" if estimated else f"caution.{doubt.name.lower()}"
        return message(code, columns=keys, items=items, n_items=len(by_view) + len(positions))

    def _item(self, doubt: Doubt, row: int, j: int) -> Message | str:
        reference, value = self.check.references[j], self.values[row, j]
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
