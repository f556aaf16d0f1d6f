"""How fit a candidate is: a score of held-out risks, averaged over the folds."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from prognofuse.learn.core.data import Floats, Rows, class_shares
from prognofuse.measure import auc

Scoring = Literal["auc", "kappa", "accuracy", "log_loss"]
SCORINGS = get_args(Scoring)
_RISK_FLOOR = 1e-4


class Fitness:
    """Score the risks of all folds' held-out rows. Higher is fitter, so log loss is negated.

    Kappa and accuracy predict the class whose risk most exceeds its share of the rows that the
    candidate was trained on. A fold that lacks a class has no AUC, and counts as 0.5.
    """

    def __init__(self, scoring: str, folds: Sequence[tuple[Rows, Rows]]) -> None:
        self._score = getattr(self, f"_{scoring}")
        self._y = np.concatenate([test.y for _, test in folds])
        self._sizes = np.array([len(test.y) for _, test in folds])
        self._fold = np.repeat(np.arange(len(folds)), self._sizes)
        self._shares = np.array([class_shares(training.y) for training, _ in folds])[self._fold]
        n_classes = self._shares.shape[1]
        counts = np.array([np.bincount(test.y, minlength=n_classes) for _, test in folds])
        self._observed = counts / self._sizes[:, None]

    def __call__(self, risks: Floats) -> float:
        return float(self._score(risks).sum()) / len(self._sizes)

    def _fold_means(self, values: np.ndarray) -> Floats:
        return np.bincount(self._fold, values) / self._sizes

    def _predicted(self, risks: Floats) -> np.ndarray:
        return (risks / self._shares).argmax(axis=1)

    def _accuracy(self, risks: Floats) -> Floats:
        return self._fold_means(self._predicted(risks) == self._y)

    def _kappa(self, risks: Floats) -> Floats:
        predicted = self._predicted(risks)
        agreement = self._fold_means(predicted == self._y)
        chance = self._fold_means(self._observed[self._fold, predicted])
        return (agreement - chance) / np.maximum(1 - chance, 1e-12)

    def _log_loss(self, risks: Floats) -> Floats:
        own = risks[np.arange(len(risks)), self._y]
        return self._fold_means(np.log(np.maximum(own, _RISK_FLOOR)))

    def _auc(self, risks: Floats) -> Floats:
        folds = (self._fold == fold for fold in range(len(self._sizes)))
        return np.nan_to_num([auc(self._y[rows], risks[rows]) for rows in folds], nan=0.5)
