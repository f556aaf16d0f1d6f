"""An RBF support vector machine that gives calibrated risks."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from prognofuse.learn.calibrated import recalibration
from prognofuse.learn.core.classifier import NodeClassifier
from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.kernel.easymkl import EasyMKL
from prognofuse.predictor.nodes import Node, chain


def balanced_sample(y: NDArray, max_rows: int, seed: int | None) -> NDArray:
    """Up to ``max_rows`` random rows. The largest classes are thinned first."""
    order = check_random_state(seed).permutation(len(y))
    rank_in_class = np.empty(len(y), dtype=np.intp)
    for label in range(y.max() + 1):
        members = order[y[order] == label]
        rank_in_class[members] = np.arange(len(members))
    return np.sort(np.argsort(rank_in_class, kind="stable")[: max(max_rows, y.max() + 1)])


def even_risks(y: NDArray) -> NDArray:
    """Uncalibrated risks that favour no class, for rows that cannot be held out.

    A calibration without those rows would never meet their class, and give it a risk of 0.
    """
    return np.full((len(y), y.max() + 1), 1 / (y.max() + 1))


@dataclass(eq=False, repr=False)
class KernelSVM(NodeClassifier):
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

    C: float = 1.0
    gamma: float | None = None
    _: KW_ONLY
    max_rows: int = 2000
    n_splits: int | None = 3
    random_state: int | None = None

    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        rows = Rows(X, y, groups)
        self.node_ = self._fit_uncalibrated(rows)
        if self.n_splits is None:
            return
        held_out = even_risks(y)
        folds = Folds.fit((), rows, self.n_splits, self.random_state)
        for fold in folds.inner:
            training, test = fold.prepare(rows)
            held_out[fold.test] = self._fit_uncalibrated(training)(test.X)
        self.node_ = chain(self.node_, recalibration(held_out[folds.scored], y[folds.scored]))

    def _fit_uncalibrated(self, rows: Rows) -> Node:
        sample = rows.take(balanced_sample(rows.y, self.max_rows, self.random_state))
        svm = EasyMKL(gammas=None if self.gamma is None else [self.gamma], balanced=True)
        [machine] = svm.fit_path(sample.X, sample.y, [self.C])
        return machine.to_node()
