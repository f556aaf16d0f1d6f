"""A model's predictions for known patients, had some of their values been other."""

from collections.abc import Sequence

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.predictor.model import Model, runs_of_rows
from prognofuse.predictor.what_if.change import Change
from prognofuse.predictor.what_if.following import follow

# Sums that are corrected differ in their last bits from sums made afresh. Without rounding, that
# would part the risks of patients who have the same values, and an AUC counts such ties.
_DECIMALS = 12


class WhatIf:
    """Keep what each node gave for encoded rows, and redo only what a change reaches.

    Attributes
    ----------
    unchanged : ndarray of shape (n_rows, n_outputs)
        The predictions for X as it is.
    """

    def __init__(self, model: Model, X: Floats) -> None:
        self.model, self.X = model, X
        with np.errstate(all="ignore"):
            self._root = follow(model.root, X)
        self.unchanged = self._predictions(self._root.output)

    def changed(
        self, rows: Positions, columns: Sequence[int] | Positions, values: Floats
    ) -> Floats:
        """The predictions for `X[rows]` with `values` in these columns. Rows may repeat."""
        outputs = []
        for run in runs_of_rows(len(rows), self.X.shape[1]):
            change = Change(rows[run], np.asarray(columns, dtype=np.int64), values[run])
            with np.errstate(all="ignore"):
                outputs.append(self._root.pass_on(change).applied_to(self._root.output))
        return self._predictions(np.vstack(outputs))

    def swapped(self, rows: Positions, donors: Positions, columns: Sequence[int]) -> Floats:
        """The predictions for `X[rows]` with the values of `X[donors]` in these columns."""
        taken = np.asarray(columns, dtype=np.int64)
        if 2 * len(taken) > self.X.shape[1]:  # It is less work to change the donors' other columns.
            rows, donors, taken = donors, rows, np.delete(np.arange(self.X.shape[1]), taken)
        return self.changed(rows, taken, self.X.take(taken, axis=1)[donors])

    def _predictions(self, output: Floats) -> Floats:
        return self.model.checked(output.round(_DECIMALS))
