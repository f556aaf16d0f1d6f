"""The ROC curve and its area. Only patients scored by the same fitted model are compared."""

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic, as_weights, scored_classes


def auc(y: ArrayLike, p: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Area under the ROC curve; a tie counts one half. NaN if a class is absent.

    `y` holds class codes. `p` is a score for class 1, or has a column for each class; with more
    than two, the result is the mean over classes, each against the rest.
    """
    codes, scores = np.asarray(y), np.asarray(p, dtype=np.float64)
    row_weights = as_weights(weights, len(codes))
    if scores.ndim == 1:
        return _area(codes == 1, scores, row_weights)
    classes = scored_classes(scores.shape[1])
    return float(np.mean([_area(codes == k, scores[:, k], row_weights) for k in classes]))


def auc_statistic(q: Question) -> Statistic:
    """The mean of the folds' AUCs. For one fold and equal weights the variance is DeLong's."""
    usable = _usable_folds(q.event, q.weights, q.folds)
    if not usable:
        return Statistic.unknown(len(q.event))
    placement, pull = np.zeros(len(q.event)), np.zeros(len(q.event))
    for rows, share in usable:
        case, weight = q.event[rows], q.weights[rows]
        placement[rows] = _placements(case, q.risk[rows], weight)
        pull[rows] = share * weight / np.where(case, weight[case].sum(), weight[~case].sum())
    value = float(np.average(placement[q.event], weights=pull[q.event]))

    # Centring on the overall AUC, not the fold's, keeps folds with a single event informative.
    cases, controls = np.count_nonzero(pull[q.event]), np.count_nonzero(pull[~q.event])
    counts = np.where(q.event, cases, controls)
    influence = pull * (placement - value) * np.sqrt(counts / np.maximum(counts - 1, 1))
    return q.account(Statistic(value, influence, int(min(cases, controls))))


def roc_curve(event: Flags, score: Floats, weights: Floats, folds: Codes, at: Floats) -> Floats:
    """Sensitivity at each false-positive rate, averaged over folds as the AUC is."""
    usable = _usable_folds(event, weights, folds)
    sensitivity = np.zeros(len(at)) if usable else np.full(len(at), np.nan)
    for rows, share in usable:
        _, cases, controls = _by_score(event[rows], -score[rows], weights[rows])
        true, false = (np.append(0, np.cumsum(side)) / side.sum() for side in (cases, controls))
        sensitivity += share * np.interp(at + 1e-12, false, true)  # The top of a vertical step.
    return sensitivity


def fold_shares(precision: Floats) -> Floats:
    """Folds of like size count equally. Very unlike ones (sites, subgroups) count by precision."""
    if precision.min() >= precision.max() / 2:
        return np.full(len(precision), 1 / len(precision))
    return precision / precision.sum()


def _by_score(event: Flags, score: Floats, weights: Floats) -> tuple[np.ndarray, ...]:
    """Each row's rank among distinct scores, and the weight of cases and controls at each."""
    rank = np.unique(score, return_inverse=True)[1]
    return rank, np.bincount(rank, weights * event), np.bincount(rank, weights * ~event)


def _area(event: Flags, score: Floats, weights: Floats) -> float:
    _, cases, controls = _by_score(event, score, weights)
    pairs = cases.sum() * controls.sum()
    return float(cases @ (np.cumsum(controls) - controls / 2) / pairs) if pairs else np.nan


def _placements(event: Flags, score: Floats, weights: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    rank, cases, controls = _by_score(event, score, weights)
    below, above = np.cumsum(controls), np.cumsum(cases[::-1])[::-1]
    of_cases, of_controls = (below - controls / 2) / below[-1], (above - cases / 2) / above[0]
    return np.where(event, of_cases[rank], of_controls[rank])


def _usable_folds(event: Flags, weights: Floats, folds: Codes) -> list[tuple[Codes, float]]:
    """The rows and the share in the average of each fold that holds both classes."""
    cases, controls = np.bincount(folds, weights * event), np.bincount(folds, weights * ~event)
    usable = np.flatnonzero((cases > 0) & (controls > 0))
    if not len(usable):
        return []
    rows = np.split(np.argsort(folds, kind="stable"), np.cumsum(np.bincount(folds)))
    shares = fold_shares(1 / (1 / cases[usable] + 1 / controls[usable]))
    return [(rows[fold], float(share)) for fold, share in zip(usable, shares, strict=True)]
