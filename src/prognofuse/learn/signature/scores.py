"""The first stage: a view's LASSO score, and each training row's score from fits without it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.lasso.losses import CoxLoss, LogisticLoss, Loss
from prognofuse.learn.lasso.nested import Choice, Rule, nested_lasso
from prognofuse.learn.signature.features import Features
from prognofuse.measure.survival import EVENT
from prognofuse.predictor.nodes.score import Score

# Why the model lacks a score: LASSO kept nothing, or out of fold the score pointed the wrong way,
# alone or beside the other columns.
Lack = Literal["nothing_kept", "did_not_hold", "added_nothing"]


@dataclass(frozen=True)
class ViewScore:
    """`out_of_fold` has a score for each training row, which is empty if the row lacks the view."""

    features: Features
    of_class: int | None
    choice: Choice | None  # None if there was nothing to search.
    out_of_fold: Floats
    formula: Score | None = None
    lack: Lack | None = None
    without_fold: Floats = field(default_factory=lambda: np.empty((0, 0)))  # Coefficients.

    @property
    def name(self) -> str:
        return self.features.score_name(self.of_class)


def event_flags(y: NDArray, of_class: int | None = None) -> NDArray[np.bool_]:
    """Who had what a score predicts: the event, the second of two classes, or `of_class`."""
    if y.dtype.names:
        return np.asarray(y["status"] == EVENT)
    return np.asarray(y == (1 if of_class is None else of_class))


def learn_score(
    features: Features,
    y: NDArray,
    of_class: int | None,
    tests: Sequence[Integers],
    rule: Rule = "min",
    min_features: int = 0,
) -> ViewScore:
    """Fit the LASSO, and pre-validate its score (Tibshirani and Efron, 2002) in the folds `tests`.

    A score has no intercept of its fold's, and variance 1 in the rows that it was fitted to. So
    all folds' scores and the final one share a scale, whatever penalties they chose.
    """
    X, rows, out_of_fold = features.values, features.rows, np.full(len(y), np.nan)
    event = event_flags(y, of_class)[rows]
    folds = [np.flatnonzero(np.isin(rows, test)) for test in tests]
    folds = [fold for fold in folds if 0 < len(fold) < len(rows)]
    if not (X.shape[1] and event.any() and len(folds) > 1):
        return ViewScore(features, of_class, None, out_of_fold, lack="nothing_kept")

    loss: Loss = CoxLoss(y["time"][rows], event) if y.dtype.names else LogisticLoss(event)
    choice, without_fold = nested_lasso(X, loss, folds, rule, min_features)
    for fold, coefficients in zip(folds, without_fold, strict=True):
        scores = X @ coefficients
        out_of_fold[rows[fold]] = scores[fold] / (np.delete(scores, fold).std() or 1)

    coefficients = choice.path[choice.chosen]
    if not coefficients.any():
        return ViewScore(features, of_class, choice, out_of_fold, lack="nothing_kept")
    if not (min_features or _points_the_right_way(np.nan_to_num(out_of_fold[rows]), loss)):
        return ViewScore(features, of_class, choice, out_of_fold, lack="did_not_hold")
    formula = features.formula(coefficients, of_class)
    return ViewScore(features, of_class, choice, out_of_fold, formula, without_fold=without_fold)


def widening(score: ViewScore, others: Floats) -> float:
    """By how much a regression understates the standard error of the score's weight.

    It takes the scores as fixed, but each row's outcome also shaped the other rows' scores. By the
    inequality of Efron and Stein (Ann Stat 1981;9:586), that adds at most the score's jackknife
    variance over folds, as a share of its variance over rows. Only what the columns `others` do
    not explain counts.
    """
    by_fold = score.features.values @ score.without_fold.T
    by_fold = unexplained(by_fold / np.maximum(by_fold.std(axis=0), 1e-12), others)
    jackknife = (by_fold.shape[1] - 1) * by_fold.var(axis=1).mean()
    return float(np.sqrt(1 + jackknife / max(by_fold.var(axis=0).mean(), 1e-12)))


def unexplained(values: Floats, others: Floats) -> Floats:
    """The residuals of each column's linear regression on `others`."""
    design = np.column_stack([np.ones(len(others)), others])
    return values - design @ np.linalg.lstsq(design, values)[0]


def _points_the_right_way(scores: Floats, loss: Loss) -> bool:
    """Whether higher scores go with the event. If not, the second stage would reverse the score."""
    residuals = loss.derivatives(np.zeros((1, len(scores))), np.ones((1, len(scores)))).residuals
    return bool(residuals[0] @ (scores - scores.mean()) > 0)
