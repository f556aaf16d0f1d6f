"""A metric: its function, range, direction and the scale of its interval, in one record."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Generic, Literal, TypeVar

import numpy as np

from prognofuse.measure.risks.calibration import (
    RISK_FLOOR,
    calibration_intercept,
    calibration_slope,
    observed_expected,
)
from prognofuse.measure.risks.decisions import four_fold, kappa, net_benefit
from prognofuse.measure.risks.discrimination import auc_statistic
from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Floats, Statistic, weighted_mean

Subject = TypeVar("Subject")

# Where limits are set: Wilson's for a share, on the log scale for a loss, or else plainly. An area
# is a share over folds, and has limits on the logit scale on one test set. A slope allows for the
# folds' models being unlike in scale.
Scale = Literal["plain", "share", "area", "log", "slope"]


@dataclass(frozen=True)
class Metric(Generic[Subject]):
    """A measure of a `Question`, or of a whole prediction."""

    name: str  # the key in results.json, and of `metric` in the catalogue
    statistic: Callable[[Subject], Statistic]
    best: float  # the value of a perfect model
    limits: tuple[float, float] = (-inf, inf)
    scale: Scale = "plain"
    headline: bool = False  # also given for each subgroup and site
    at_cut_off: bool = False  # judges the calls, not the risks

    def error(self, subject: Subject) -> float:
        """How far the value is from the best. Lower is better, whatever the metric."""
        return abs(self.statistic(subject).value - self.best)


def log_loss(given: Floats, weights: Floats) -> Statistic:
    """From the risk that each row was given for what then happened."""
    return weighted_mean(-np.log(np.maximum(given, RISK_FLOOR)), weights)


def _brier(q: Question) -> Statistic:
    return q.account(weighted_mean((q.event - q.risk) ** 2, q.weights))


def _log_loss(q: Question) -> Statistic:
    return q.account(log_loss(np.where(q.event, q.risk, 1 - q.risk), q.weights))


def _kappa(q: Question) -> Statistic:
    return q.account(kappa(q.event.astype(np.intp), q.called.astype(np.intp), 2, q.weights))


# In the order of display.
QUESTION_METRICS: dict[str, Metric[Question]] = {
    metric.name: metric
    for metric in (
        Metric("auc", auc_statistic, 1, (0, 1), "area", headline=True),
        Metric("brier", _brier, 0, (0, 1), "log", headline=True),
        Metric("log_loss", _log_loss, 0, (0, inf), "log"),
        Metric("calibration_intercept", calibration_intercept, 0, headline=True),
        Metric("calibration_slope", calibration_slope, 1, scale="slope", headline=True),
        Metric("net_benefit", net_benefit, 1, (-inf, 1), at_cut_off=True),
        *(
            Metric(name, partial(four_fold, name), 1, (0, 1), "share", at_cut_off=True)
            for name in ("accuracy", "sensitivity", "specificity", "precision", "npv", "f1")
        ),
        Metric("kappa", _kappa, 1, (-1, 1), at_cut_off=True),
    )
}

# Of the event by a horizon.
HORIZON_METRICS: dict[str, Metric[Question]] = {
    **{name: QUESTION_METRICS[name] for name in ("auc", "brier", "log_loss")},
    "observed_expected": Metric("observed_expected", observed_expected, 1, (0, inf), "log"),
    **QUESTION_METRICS,
}
