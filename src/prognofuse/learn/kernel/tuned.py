"""EasyMKL with its settings searched, and its risks calibrated, in inner folds."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from prognofuse.learn.calibrated import Recalibrated
from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.folds import Folds, Steps
from prognofuse.learn.core.panel import CrossFitted, Member
from prognofuse.learn.kernel.easymkl import EasyMKL
from prognofuse.learn.kernel.machine import Machine
from prognofuse.learn.kernel.svm import balanced_sample, even_risks
from prognofuse.measure import auc

SHARPNESSES = (0.03, 0.1, 0.3, 1.0)
COSTS = (0.1, 1.0, 10.0)
_SEARCH_ROWS = 1500


@dataclass(eq=False, repr=False)
class TunedMKL(CrossFitted):
    """Multiple-kernel learning that gives calibrated risks.

    The settings with the highest mean AUC in the inner folds are taken. They are compared on at
    most 1,500 rows of each fold; calibration and the final fit use all rows.

    Parameters
    ----------
    views : sequence of column positions, optional
        The input columns that each kernel reads. By default, one view of all. A view whose columns
        are all dropped by ``steps`` gets weight 0.
    gammas : sequence of float, optional
        One for each view. By default each is ``s`` over the view's total variance, and ``s`` is
        searched among 0.03, 0.1, 0.3 and 1.
    lam : float, default=0.1
        As in ``EasyMKL``.
    C : float, optional
        By default searched among 0.1, 1 and 10.
    steps, n_splits, enough_events, random_state
        See ``CrossFitted``. The steps may scale, code or drop columns, but not mix them.

    Attributes
    ----------
    folds_ : Folds
    weights_, gammas_ : ndarray of shape (n_views,)
        With several classes, the weights are the mean over their machines.
    C_ : float
    """

    views: Sequence[Any] | None = None
    _: KW_ONLY
    gammas: Sequence[float] | None = None
    lam: float = 0.1
    C: float | None = None

    def _build(self, rows: Rows, seed: int) -> Recalibrated:
        self.folds_ = self._folds(self.steps, rows, seed)
        return self.fit_in(self.folds_, rows, seed)

    def fit_in(self, folds: Folds, rows: Rows, seed: int) -> Recalibrated:
        """Search, fit and calibrate in folds whose steps are fitted already."""
        sharpnesses = SHARPNESSES if self.gammas is None else (1.0,)
        costs = COSTS if self.C is None else (self.C,)

        def machines(steps: Steps, training: Rows, s: float, C: Sequence[float]) -> list[Machine]:
            sources = steps.sources(rows.X.shape[1])
            views = [sources] if self.views is None else self.views
            blocks = [np.flatnonzero(np.isin(sources, view)) for view in views]
            easymkl = EasyMKL(blocks, gammas=self.gammas, sharpness=s, lam=self.lam)
            return easymkl.fit_path(training.X, training.y, C)

        held_out = np.tile(even_risks(rows.y), (len(sharpnesses), len(costs), 1, 1))
        areas, sampled = np.zeros(held_out.shape[:2]), False
        for fold in folds.inner:
            training, test = fold.prepare(rows)
            sample = training.take(balanced_sample(training.y, _SEARCH_ROWS, seed))
            sampled |= len(sample.y) < len(training.y)
            for i, sharpness in enumerate(sharpnesses):
                for j, machine in enumerate(machines(fold.steps, sample, sharpness, costs)):
                    risks = held_out[i, j, fold.test] = machine.predict_proba(test.X)
                    areas[i, j] += np.nan_to_num(auc(test.y, risks))
        i, j = divmod(int(areas.argmax()), len(costs))
        sharpness, cost, risks = sharpnesses[i], costs[j], held_out[i, j]
        if sampled:
            for fold in folds.inner:
                training, test = fold.prepare(rows)
                [machine] = machines(fold.steps, training, sharpness, [cost])
                risks[fold.test] = machine.predict_proba(test.X)

        [machine] = machines(folds.whole, folds.whole.training(rows), sharpness, [cost])
        self.weights_ = machine.weights.mean(axis=0)
        self.gammas_, self.C_ = machine.parts[0].gammas, cost
        model = Member(folds.whole, machine)
        return Recalibrated.of(model, risks[folds.scored], rows.y[folds.scored])
