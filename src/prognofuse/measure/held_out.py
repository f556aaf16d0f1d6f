"""Held-out predictions over repeats and folds, and every named measure of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.measure import calibration, decisions
from prognofuse.measure.discrimination import auc_statistic
from prognofuse.measure.intervals import Interval, Sampling
from prognofuse.measure.statistic import (
    Codes,
    Floats,
    Statistic,
    as_weights,
    average,
    scored_classes,
    weighted_mean,
)


@dataclass(frozen=True)
class HeldOut:
    """Each repeat predicts every row once, by a model that was not trained on it."""

    y: Codes
    risks: Floats  # repeats x rows x classes
    folds: Codes  # repeats x rows
    shares: Floats  # like risks: the class shares of the rows that trained each row's model
    weights: Floats
    groups: NDArray | None
    n_folds: int

    @classmethod
    def test_set(
        cls,
        y: ArrayLike,
        risks: ArrayLike,
        shares: ArrayLike,
        weights: ArrayLike | None = None,
        groups: NDArray | None = None,
    ) -> Self:
        """Predictions (rows x classes) of one model."""
        codes, stack = np.asarray(y, dtype=np.intp), np.asarray(risks, dtype=np.float64)[None]
        folds = np.zeros((1, len(codes)), dtype=np.intp)
        cut_offs = np.broadcast_to(np.asarray(shares, dtype=np.float64), stack.shape)
        return cls(codes, stack, folds, cut_offs, as_weights(weights, len(codes)), groups, 1)

    @property
    def n_classes(self) -> int:
        return self.risks.shape[2]

    @cached_property
    def predicted(self) -> Codes:
        return np.array(list(map(decisions.predicted_class, self.risks, self.shares)))

    @cached_property
    def sampling(self) -> Sampling:
        if self.groups is None:
            return Sampling(None, self.n_folds)
        # Groups of unlike size leave few balanced ways to split, so repeats resemble each other.
        _, first, codes = np.unique(self.groups, return_index=True, return_inverse=True)
        pairs = [_likeness(a, b) for a, b in combinations(self.folds[:, first], 2)]
        return Sampling(codes, self.n_folds, max(0.0, float(np.mean(pairs or 0))))

    def subset(self, rows: NDArray) -> Self:
        return replace(
            self,
            y=self.y[rows],
            risks=self.risks[:, rows],
            folds=self.folds[:, rows],
            shares=self.shares[:, rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def statistics(self, metric: str, code: int | None = None) -> list[Statistic]:
        """A measure in each repeat: of one class against the rest, or overall (macro)."""
        repeats = range(len(self.risks))
        if code is not None:
            return [self._of_class(metric, repeat, code) for repeat in repeats]
        if metric in _OF_ALL_CLASSES:
            return [
                _of_all_classes(metric, self.y, self.risks[r], self.predicted[r], self.weights)
                for r in repeats
            ]
        by_class = [self.statistics(metric, k) for k in scored_classes(self.n_classes)]
        return [average(of_repeat) for of_repeat in zip(*by_class, strict=True)]

    def measure(self, metrics: Iterable[str], code: int | None = None) -> dict[str, Interval]:
        return {name: self.sampling.interval(name, self.statistics(name, code)) for name in metrics}

    def _of_class(self, metric: str, repeat: int, code: int) -> Statistic:
        event, risk, weights = self.y == code, self.risks[repeat, :, code], self.weights
        match metric:
            case "auc":
                return auc_statistic(event, risk, weights, self.folds[repeat])
            case "brier":
                return weighted_mean((event - risk) ** 2, weights)
            case "calibration_intercept":
                return calibration.calibration_intercept(event, risk, weights)
            case "calibration_slope":
                return calibration.calibration_slope(event, risk, weights)
        called = self.predicted[repeat] == code
        if metric in _OF_ALL_CLASSES:
            risks = np.column_stack([1 - risk, risk])
            return _of_all_classes(metric, event * 1, risks, called * 1, weights)
        if metric == "net_benefit":
            cut_off = self.shares[repeat, :, code]
            return decisions.net_benefit(event, risk >= cut_off, cut_off, weights)
        return decisions.four_fold(metric, event, called, weights)


_OF_ALL_CLASSES = ("log_loss", "accuracy", "kappa")


def log_loss(y: Codes, risks: Floats, weights: Floats) -> Statistic:
    given = np.maximum(risks[np.arange(len(y)), y], calibration.RISK_FLOOR)
    return weighted_mean(-np.log(given), weights)


def _likeness(first: Codes, second: Codes) -> float:
    """The adjusted Rand index of two ways to divide the same items."""

    def together(labels: Codes) -> int:
        sizes = np.unique(labels, return_counts=True)[1]
        return int(sizes @ (sizes - 1))

    a, b, both = map(together, (first, second, first * (second.max() + 1) + second))
    if a == b == both:
        return 1.0
    chance = a * b / (len(first) * (len(first) - 1))
    return (both - chance) / ((a + b) / 2 - chance)


def _of_all_classes(
    metric: str, y: Codes, risks: Floats, predicted: Codes, weights: Floats
) -> Statistic:
    if metric == "log_loss":
        return log_loss(y, risks, weights)
    if metric == "accuracy":
        return weighted_mean(y == predicted, weights)
    return decisions.kappa(y, predicted, risks.shape[1], weights)
