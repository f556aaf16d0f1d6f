"""EasyMKL with its settings searched, and its risks calibrated, in inner folds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.calibrated import recalibration
from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Rows, Steps
from prognofuse.learn.core.panel import SteppedClassifier
from prognofuse.learn.kernel.easymkl import choose_kernels
from prognofuse.learn.kernel.machine import Machine, fit_machines
from prognofuse.learn.kernel.svm import at_most, even_risks
from prognofuse.measure import auc
from prognofuse.predictor.nodes import Node, chain

SHARPNESSES = (0.03, 0.1, 0.3, 1.0)
COSTS = (0.1, 1.0, 10.0)
_SEARCH_ROWS = 1500


class FittedMKL(NamedTuple):
    """A calibrated machine, and what was chosen for it. ``weights`` is a mean over classes."""

    node: Node
    weights: NDArray
    gammas: NDArray
    C: float

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.node(X)

    def to_node(self) -> Node:
        return self.node


class TunedMKL(SteppedClassifier):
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
    steps : sequence of transformers, then samplers
        Fitted afresh in every inner fold. They may scale, code or drop columns, but not mix them.
    n_splits : int, default=5
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    random_state : int, optional

    Attributes
    ----------
    folds_ : Folds
    weights_, gammas_ : ndarray of shape (n_views,)
    C_ : float
    """

    def __init__(
        self,
        views: Sequence[Any] | None = None,
        *,
        gammas: Sequence[float] | None = None,
        lam: float = 0.1,
        C: float | None = None,
        steps: Sequence[Any] = (),
        n_splits: int = 5,
        enough_events: int | None = ENOUGH_EVENTS,
        random_state: int | None = None,
    ) -> None:
        self.views = views
        self.gammas = gammas
        self.lam = lam
        self.C = C
        self.steps = steps
        self.n_splits = n_splits
        self.enough_events = enough_events
        self.random_state = random_state

    def _build(self, rows: Rows, seed: int) -> FittedMKL:
        self.folds_ = Folds.fit(self.steps, rows, self.n_splits, seed, self.enough_events)
        fitted = self.fit_in(self.folds_, rows, seed)
        _, self.weights_, self.gammas_, self.C_ = fitted
        return fitted

    def fit_in(self, folds: Folds, rows: Rows, seed: int) -> FittedMKL:
        """Search, fit and calibrate in folds whose steps are already fitted."""
        sharpnesses = SHARPNESSES if self.gammas is None else (1.0,)
        costs = COSTS if self.C is None else (self.C,)
        width = rows.X.shape[1]

        def machines(steps: Steps, training: Rows, s: float, C: Sequence[float]) -> list[Machine]:
            sources = steps.sources(width)
            views = [sources] if self.views is None else self.views
            blocks = [np.flatnonzero(np.isin(sources, view)) for view in views]
            kernels = choose_kernels(training.X, blocks, self.gammas, s)
            return fit_machines(training.X, training.y, kernels, C, lam=self.lam)

        held_out = np.tile(even_risks(rows.y), (len(sharpnesses), len(costs), 1, 1))
        areas, thinned = np.zeros(held_out.shape[:2]), False
        for fold, training, test in folds.each(rows):
            sample = training.take(at_most(training.y, _SEARCH_ROWS, seed))
            thinned |= len(sample.y) < len(training.y)
            for i, sharpness in enumerate(sharpnesses):
                for j, machine in enumerate(machines(fold.steps, sample, sharpness, costs)):
                    risks = held_out[i, j, fold.test] = machine.rough_risks()(test)
                    areas[i, j] += np.nan_to_num(auc(rows.y[fold.test], risks))
        i, j = divmod(int(areas.argmax()), len(costs))
        best, risks = (sharpnesses[i], [costs[j]]), held_out[i, j]
        if thinned:
            for fold, training, test in folds.each(rows):
                risks[fold.test] = machines(fold.steps, training, *best)[0].rough_risks()(test)

        [machine] = machines(folds.whole, folds.whole.training(rows), *best)
        rescale = recalibration(risks[folds.scored], rows.y[folds.scored])
        node = chain(machine.rough_risks(), rescale)
        weights, gammas = machine.weights.mean(axis=0), machine.parts[0].gammas
        return FittedMKL(folds.whole.before(node), weights, gammas, costs[j])
