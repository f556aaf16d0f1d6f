"""An RBF support vector machine that gives calibrated risks."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from prognofuse.learn.calibrated import recalibration
from prognofuse.learn.core.classifier import RiskClassifier
from prognofuse.learn.core.folds import Folds, Rows
from prognofuse.learn.kernel.easymkl import choose_kernels
from prognofuse.learn.kernel.machine import fit_machines
from prognofuse.predictor.nodes import Node, chain


def at_most(y: NDArray, max_rows: int, seed: int | None) -> NDArray:
    """Up to ``max_rows`` random rows. The largest classes are thinned first."""
    order = check_random_state(seed).permutation(len(y))
    turn = np.empty(len(y), dtype=np.intp)
    for label in range(y.max() + 1):
        members = order[y[order] == label]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[: max(max_rows, y.max() + 1)])


def even_risks(y: NDArray) -> NDArray:
    """Rough risks that favour no class, for rows that cannot be held out.

    A calibration without those rows would never meet their class, and give it a risk of 0.
    """
    return np.full((len(y), y.max() + 1), 1 / (y.max() + 1))


class KernelSVM(RiskClassifier):
    """An RBF SVM that weighs the classes equally, calibrated on its out-of-fold decisions.

    Parameters
    ----------
    C : float, default=1
        The cost of errors.
    gamma : float, optional
        By default, 1 over the total variance of the columns.
    max_rows : int, default=2000
        From more rows, a sample as balanced as possible is drawn, which bounds time and memory.
    n_splits : int or None, default=3
        Inner folds for the calibration. None leaves the risks for a later step to calibrate; use
        it after a sampler, whose synthetic rows these folds would score.
    random_state : int, optional
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | None = None,
        *,
        max_rows: int = 2000,
        n_splits: int | None = 3,
        random_state: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_rows = max_rows
        self.n_splits = n_splits
        self.random_state = random_state

    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        rows = Rows(X, y, groups)
        self.node_ = self._rough_risks(rows)
        if self.n_splits is None:
            return
        held_out = even_risks(y)
        folds = Folds.fit((), rows, self.n_splits, self.random_state)
        for fold, training, test in folds.each(rows):
            held_out[fold.test] = self._rough_risks(training)(test)
        rescale = recalibration(held_out[folds.scored], y[folds.scored])
        self.node_ = chain(self.node_, rescale)

    def _rough_risks(self, rows: Rows) -> Node:
        X, y, _ = rows.take(at_most(rows.y, self.max_rows, self.random_state))
        gammas = None if self.gamma is None else [self.gamma]
        kernels = choose_kernels(X, [np.arange(X.shape[1])], gammas)
        return fit_machines(X, y, kernels, [self.C], balanced=True)[0].rough_risks()

    def _risks(self, X: NDArray) -> NDArray:
        return self.node_(X)

    def to_node(self) -> Node:
        """The fitted model as plain arrays, which hold the support vectors."""
        return self.node_
