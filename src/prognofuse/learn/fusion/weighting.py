"""Turn the held-out scores of several candidates into weights that sum to 1."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.measure import auc

Rule = Literal["topsis", "strict-topsis", "additive", "wf1", "wf2", "wf3"]


def criteria(y: NDArray, risks: NDArray, shares: NDArray) -> NDArray:
    """Accuracy, AUC, specificity and sensitivity, with the cut-off at the class ``shares``.

    With more than two classes, the last three are means over the classes.
    """
    predicted = np.argmax(risks / shares, axis=1)
    judged = [1] if len(shares) == 2 else range(len(shares))
    specificity = np.mean([np.mean(predicted[y != k] != k) for k in judged])
    sensitivity = np.mean([np.mean(predicted[y == k] == k) for k in judged])
    return np.array([np.mean(predicted == y), auc(y, risks), specificity, sensitivity])


def weigh(scores: NDArray, rule: Rule, criterion_weights: ArrayLike | None = None) -> NDArray:
    """Weights by the named rule, from scores (candidates x criteria) with accuracy first.

    "topsis" uses additive weights for fewer than three candidates, because TOPSIS gives 1 and 0
    to two candidates of which one leads on every criterion, however slightly.
    """
    if rule not in get_args(Rule):
        raise ValueError(f"rule must be one of {', '.join(get_args(Rule))}; got {rule!r}.")
    if rule == "additive" or (rule == "topsis" and len(scores) < 3):
        return _shares(_weighted_scores(scores, criterion_weights).sum(axis=1))
    if rule in ("topsis", "strict-topsis"):
        return topsis_weights(scores, criterion_weights)
    accuracy = scores[:, 0]
    lead = accuracy - accuracy.min()  # Dividing by the range would cancel in the shares.
    return _shares({"wf1": accuracy, "wf2": lead, "wf3": lead**2}[rule])


def topsis_weights(scores: ArrayLike, criterion_weights: ArrayLike | None = None) -> NDArray:
    """Each candidate's closeness to the ideal one, as a share (Hwang and Yoon, 1981)."""
    values = _weighted_scores(scores, criterion_weights)
    to_best = np.linalg.norm(values - values.max(axis=0), axis=1)
    to_worst = np.linalg.norm(values - values.min(axis=0), axis=1)
    span = to_best + to_worst
    return _shares(to_worst / np.where(span > 0, span, 1))


def _weighted_scores(scores: ArrayLike, criterion_weights: ArrayLike | None) -> NDArray:
    values = np.asarray(scores, dtype=float)
    n_criteria = values.shape[1]
    weights = np.ones(n_criteria) if criterion_weights is None else np.asarray(criterion_weights)
    if weights.shape != (n_criteria,) or weights.min() < 0 or weights.sum() == 0:
        raise ValueError(
            f"criterion_weights must be {n_criteria} numbers, none negative and not all 0; "
            f"got {criterion_weights!r}."
        )
    lengths = np.linalg.norm(values, axis=0)
    return weights * values / np.where(lengths > 0, lengths, 1)


def _shares(values: NDArray) -> NDArray:
    total = values.sum()
    return values / total if total > 0 else np.full(len(values), 1 / len(values))
