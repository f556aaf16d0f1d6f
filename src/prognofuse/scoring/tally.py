"""What is remembered of new patients' cells, once each run of them has been scored and let go."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.applicability.checks.cells import Doubt
from prognofuse.applicability.checks.patients import Doubts
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats, Positions

_QUOTED = (Doubt.IMPOSSIBLE, Doubt.UNSEEN, Doubt.POOLED, Doubt.NEAREST, Doubt.ZERO)


class Counts(NamedTuple):
    """Marked cells: of each patient, of each input, and of each input among those with a risk."""

    by_patient: NDArray[np.int32]
    by_input: NDArray[np.intp]
    among_scored: NDArray[np.intp]


class SomeCells(NamedTuple):
    """In the order of their rows."""

    rows: Positions
    columns: Positions
    values: Floats


class Tally:
    """Runs of patients are added in their order.

    `empty` cells have no value, or a category that the model has no stand-in for. For each input,
    `furthest` has the row and value that lie furthest `outside` the training range.
    """

    def __init__(self, model: Model, n_patients: int) -> None:
        n_inputs = len(model.columns)
        self.empty, self.outside = (
            Counts(np.zeros(n_patients, np.int32), *np.zeros((2, n_inputs), np.intp))
            for _ in range(2)
        )
        self.n_unadjusted = {key: 0 for key, each in model.columns.items() if each.rule.batch}
        self.furthest = SomeCells(np.zeros(n_inputs, int), np.arange(n_inputs), np.zeros(n_inputs))
        self._distances = np.zeros(n_inputs)
        self._low, self._high = model.limits()
        self._quoted: dict[Doubt, list[SomeCells]] = {doubt: [] for doubt in _QUOTED}

    def add(self, first_row: int, doubts: Doubts) -> None:
        rows, columns = doubts.marked
        marks, values = doubts.cells[rows, columns], doubts.values[rows, columns]
        scored, rows = doubts.scored[rows], rows + first_row

        def count(counts: Counts, chosen: NDArray[np.bool_], told: NDArray[np.bool_]) -> None:
            np.add.at(counts.by_patient, rows[chosen], np.int32(1))
            np.add.at(counts.by_input, columns[chosen], 1)
            np.add.at(counts.among_scored, columns[chosen & told], 1)

        count(self.empty, np.isnan(values) & ~doubts.check.is_batch[columns], scored)
        distances = np.maximum(self._low[columns] - values, values - self._high[columns])
        count(self.outside, distances > 0, scored & (marks != Doubt.ZERO))
        further = np.flatnonzero(scored & (distances > self._distances[columns]))
        further = further[np.argsort(-distances[further], kind="stable")]
        inputs, first = np.unique(columns[further], return_index=True)
        self._distances[inputs] = distances[further[first]]
        self.furthest.rows[inputs] = rows[further[first]]
        self.furthest.values[inputs] = values[further[first]]

        for doubt, runs in self._quoted.items():
            chosen = marks == doubt
            runs.append(SomeCells(rows[chosen], columns[chosen], values[chosen]))
        for key, n in doubts.n_unadjusted().items():
            self.n_unadjusted[key] += n

    def cells_with(self, doubt: Doubt) -> SomeCells:
        """For the doubts whose values or texts are quoted."""
        return SomeCells(*map(np.concatenate, zip(*self._quoted[doubt], strict=True)))
