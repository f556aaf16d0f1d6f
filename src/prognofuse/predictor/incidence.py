"""The last node of a model of time to event: from hazard ratios to curves of risk."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.predictor.arrays import Floats, Matrix, Vector, require
from prognofuse.predictor.base import Node, in_chunks

LARGEST_LOG_RATIO = 50
MOST_STEPS = 10_000


class Incidence(Node):
    """A score, then the event's cumulative incidence by each time of `at`.

    `cuts` divide follow-up into periods, each of which includes its end. Input column
    `cause * n_periods + period` is a log hazard ratio, where cause 0 is the event and cause 1 any
    that competes. It multiplies the baseline `hazards` (times x causes) in that period.

    One cause gives `1 - exp(-cumulative hazard)`. Two give the product limit of Aalen and
    Johansen, so the causes' risks never sum past 1.

    The score is the log of a patient's mean `-log(1 - risk)` over the times of `score_at`, less
    that of a patient whose inputs are 0. For one cause and one period, that is the input itself.
    """

    kind: Literal["incidence"] = "incidence"
    times: Vector
    hazards: Matrix
    cuts: Vector
    score_at: Vector
    last_time: float  # The longest follow-up that it learnt from.
    at: Vector = np.empty(0)

    @property
    def n_causes(self) -> int:
        return self.hazards.shape[1]

    @property
    def n_periods(self) -> int:
        return len(self.cuts) + 1

    def reporting(self, at: ArrayLike) -> Self:
        """The same curves, read at other times."""
        return self.model_copy(update={"at": np.asarray(at, dtype=np.float64)})

    def __call__(self, X: Floats) -> Floats:
        hazards = self._cumulative_hazards(X, np.append(self.at, self.score_at), cause=0)
        reported, scored = np.hsplit(hazards, [len(self.at)])
        score = np.log(scored.mean(axis=1) + 1e-300) - self._score_at_zero
        return np.column_stack([score, -np.expm1(-reported)])

    def risks(self, X: Floats, at: Floats, cause: int = 0) -> Floats:
        """One cause's cumulative incidence: rows x times."""
        return -np.expm1(-self._cumulative_hazards(X, at, cause))

    def output_width(self, width: int) -> int:
        require(len(self.times) == len(self.hazards) <= MOST_STEPS, "a baseline is uneven")
        require(self.n_causes in (1, 2) and (self.hazards >= 0).all(), "a hazard is impossible")
        require(all((np.diff(each) >= 0).all() for each in (self.times, self.cuts)), "bad times")
        require(1 <= len(self.score_at) <= MOST_STEPS, "the score has no times")
        require(width == self.n_causes * self.n_periods, "hazard ratios have the wrong shape")
        return 1 + len(self.at)

    @cached_property
    def _periods(self) -> np.ndarray:
        return np.searchsorted(self.cuts, self.times)

    @cached_property
    def _score_at_zero(self) -> float:
        zeros = np.zeros((1, self.n_causes * self.n_periods))
        return float(np.log(self._cumulative_hazards(zeros, self.score_at, 0).mean() + 1e-300))

    def _cumulative_hazards(self, X: Floats, at: Floats, cause: int) -> Floats:
        """`-log(1 - risk)`, which keeps its precision where risks are near 0 or 1."""
        ratios = np.exp(np.clip(X, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
        steps = np.searchsorted(self.times, at, side="right")
        if self.n_causes == 1:
            by_period = np.zeros((len(self.times) + 1, self.n_periods))
            by_period[1 + np.arange(len(self.times)), self._periods] = self.hazards[:, 0]
            return ratios @ np.cumsum(by_period, axis=0)[steps].T
        risks = in_chunks(lambda rows: self._product_limit(rows, steps, cause), ratios, 256)
        return -np.log1p(-np.minimum(risks, 1 - 1e-16))

    def _product_limit(self, ratios: Floats, steps: np.ndarray, cause: int) -> Floats:
        last = steps.max(initial=0)
        hazards = [
            of_cause[self._periods[:last]] * self.hazards[:last, k, None]
            for k, of_cause in enumerate(np.vsplit(ratios.T, self.n_causes))
        ]
        total = hazards[0] + hazards[1]
        risks = np.zeros((last + 1, len(ratios)))
        # Where one step's hazards sum past 1, the causes share whoever is left.
        risks[1:] = hazards[cause] / np.maximum(total, 1)
        risks[2:] *= np.cumprod(1 - np.minimum(total[:-1], 1), axis=0)
        return np.cumsum(risks, axis=0)[steps].T
