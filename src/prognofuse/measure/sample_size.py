"""Riley's least sample size for developing a risk model (BMJ 2020;368:m441)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

SHRINKAGE = 0.9
OPTIMISM = 0.05  # in Nagelkerke's R-squared
MARGIN = 0.05  # of the overall risk
ASSUMED_NAGELKERKE = 0.15  # Riley's advice when nothing is known in advance


@dataclass(frozen=True)
class Riley:
    """Patients needed by each criterion, and the assumptions behind them."""

    for_shrinkage: int
    for_optimism: int
    for_mean_risk: int
    prevalence: float
    cox_snell: float
    event_rate: float | None = None  # per patient and unit of time
    mean_follow_up: float | None = None

    @property
    def required(self) -> int:
        return max(self.for_shrinkage, self.for_optimism, self.for_mean_risk)


def riley(parameters: int, class_counts: Sequence[float], cox_snell: float | None = None) -> Riley:
    """Size a study with these candidate parameters and class counts (or shares).

    With more than two classes, each pair is sized as a study of its own and scaled up by its
    share of the cohort; the most demanding pair decides.
    """
    total = sum(class_counts)
    pairs = combinations([count for count in class_counts if count > 0], 2)
    sizes = [_pair(parameters, b / (a + b), (a + b) / total, cox_snell) for a, b in pairs]
    return max(sizes, key=lambda size: size.required)


def _pair(parameters: int, prevalence: float, share: float, cox_snell: float | None) -> Riley:
    greatest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    for_mean_risk = (1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)
    return _criteria(parameters, prevalence, greatest, cox_snell, for_mean_risk, share)


def riley_for_survival(
    parameters: int,
    event_rate: float,
    mean_follow_up: float,
    horizon: float,
    cox_snell: float | None = None,
) -> Riley:
    """Size a study of time to event (Stat Med 2019;38:1276), which assumes a constant rate.

    The third criterion keeps the upper 95% limit of the risk by the horizon within the margin.
    """
    seen = event_rate * mean_follow_up  # The share of patients with an event.
    greatest = 1 - math.exp(2 * seen * (math.log(seen) - 1))
    event_free, for_mean_risk = math.exp(-event_rate * horizon), 0.0
    if event_free > MARGIN:
        rate_margin = -math.log(1 - MARGIN / event_free) / horizon
        for_mean_risk = (1.96 / rate_margin) ** 2 * event_rate / mean_follow_up
    size = _criteria(parameters, seen, greatest, cox_snell, for_mean_risk)
    return replace(size, event_rate=event_rate, mean_follow_up=mean_follow_up)


def _criteria(
    parameters: int,
    prevalence: float,
    greatest: float,
    cox_snell: float | None,
    for_mean_risk: float,
    share: float = 1.0,
) -> Riley:
    """`greatest` is the largest Cox-Snell R-squared that such an outcome allows."""
    expected = ASSUMED_NAGELKERKE * greatest if cox_snell is None else cox_snell

    def patients(shrinkage: float) -> int:
        return math.ceil(
            parameters / ((shrinkage - 1) * math.log(1 - expected / shrinkage)) / share
        )

    return Riley(
        for_shrinkage=patients(SHRINKAGE),
        for_optimism=patients(expected / (expected + OPTIMISM * greatest)),
        for_mean_risk=math.ceil(for_mean_risk / share),
        prevalence=float(prevalence),
        cox_snell=float(expected),
    )
