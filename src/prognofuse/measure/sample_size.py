"""Riley's least sample size for developing a risk model (BMJ 2020;368:m441)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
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
    expected = ASSUMED_NAGELKERKE * greatest if cox_snell is None else cox_snell

    def patients(shrinkage: float) -> int:
        return math.ceil(
            parameters / ((shrinkage - 1) * math.log(1 - expected / shrinkage)) / share
        )

    return Riley(
        for_shrinkage=patients(SHRINKAGE),
        for_optimism=patients(expected / (expected + OPTIMISM * greatest)),
        for_mean_risk=math.ceil((1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence) / share),
        prevalence=float(prevalence),
        cox_snell=float(expected),
    )
