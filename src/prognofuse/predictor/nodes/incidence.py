"""The last node of a model of time to event: from hazard ratios to curves of risk."""

import warnings
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.errors import InputError
from prognofuse.messages import message
from prognofuse.predictor.arrays import Floats, Matrix, Vector, require
from prognofuse.predictor.nodes.base import Node, in_chunks

LARGEST_LOG_RATIO = 50
MOST_STEPS, MOST_PERIODS = 10_000, 100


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

    def risks_since(self, X: Floats, since: Floats, until: float) -> Floats:
        """Each row's risk of the event by `until`, given no event of any cause by its `since`."""

        def of_rows(rows: Floats) -> Floats:
            ratios, first = _ratios(rows[:, 1:]), np.searchsorted(self.times, rows[:, 0], "right")
            hazards = self._step_hazards(ratios, last) * (np.arange(last)[:, None] >= first)
            if self.n_causes == 1:
                return -np.expm1(-hazards[0].sum(axis=0))
            return _product_limit(hazards, cause=0)[-1]

        last = int(np.searchsorted(self.times, until, side="right"))
        return np.minimum(in_chunks(of_rows, np.column_stack([since, X]), 256), 1)

    def check_request(self, times: ArrayLike, status: int) -> tuple[Floats, int]:
        """A user's times and status (1 or 2), as the `at` and `cause` of `risks`."""
        if not np.isscalar(status) or status not in (1, 2):
            raise InputError("recipe.curves.bad_cause", given=repr(status))
        if status > self.n_causes:
            raise InputError("recipe.curves.no_competing")
        try:
            at = np.atleast_1d(times)
        except ValueError:  # Lists of unequal lengths.
            raise InputError("recipe.curves.bad_times") from None
        if at.ndim > 1 or at.dtype.kind not in "iuf" or not (np.isfinite(at) & (at >= 0)).all():
            raise InputError("recipe.curves.bad_times")
        if (at > self.last_time).any():
            said = message("recipe.curves.past_follow_up", time=at.max(), last=self.last_time)
            warnings.warn(str(said), stacklevel=3)
        return at.astype(np.float64), int(status) - 1

    def output_width(self, width: int) -> int:
        require(len(self.times) == len(self.hazards) <= MOST_STEPS, "a baseline is uneven")
        require(self.n_causes in (1, 2) and (self.hazards >= 0).all(), "a hazard is impossible")
        for times in (self.times, self.cuts):
            require((np.diff(times, prepend=0) >= 0).all(), "times are negative or out of order")
        require(0 <= self.last_time < np.inf, "the longest follow-up is impossible")
        require(self.n_periods <= MOST_PERIODS and len(self.at) <= MOST_STEPS, "too many times")
        require(1 <= len(self.score_at) <= MOST_STEPS, "the score has no times")
        require(width == self.n_causes * self.n_periods, "hazard ratios have the wrong shape")
        return 1 + len(self.at)

    @property
    def _periods(self) -> np.ndarray:
        return np.searchsorted(self.cuts, self.times)

    @property
    def _score_at_zero(self) -> float:
        zeros = np.zeros((1, self.n_causes * self.n_periods))
        return float(np.log(self._cumulative_hazards(zeros, self.score_at, 0).mean() + 1e-300))

    def _cumulative_hazards(self, X: Floats, at: Floats, cause: int) -> Floats:
        """`-log(1 - risk)`, which keeps its precision where risks are near 0 or 1."""
        ratios, steps = _ratios(X), np.searchsorted(self.times, at, side="right")
        if self.n_causes == 1:
            by_period = np.zeros((len(self.times) + 1, self.n_periods))
            by_period[1 + np.arange(len(self.times)), self._periods] = self.hazards[:, 0]
            return ratios @ np.cumsum(by_period, axis=0)[steps].T

        def of_rows(rows: Floats) -> Floats:
            return _product_limit(self._step_hazards(rows, steps.max(initial=0)), cause)[steps].T

        return -np.log1p(-np.minimum(in_chunks(of_rows, ratios, 256), 1 - 1e-16))

    def _step_hazards(self, ratios: Floats, n_steps: int) -> Floats:
        """The hazards at the first steps: causes x steps x rows."""
        by_cause = ratios.T.reshape(self.n_causes, self.n_periods, len(ratios))
        hazards = by_cause.take(self._periods[:n_steps], axis=1)
        hazards *= self.hazards.T[:, :n_steps, None]
        return hazards


def _ratios(log_ratios: Floats) -> Floats:
    return np.exp(np.clip(log_ratios, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))


def _product_limit(hazards: Floats, cause: int) -> Floats:
    """One of two causes' risks, at the start and after each step: steps + 1 x rows."""
    total = hazards[0] + hazards[1]
    risks = np.zeros((len(total) + 1, total.shape[1]))
    # Where one step's hazards sum past 1, the causes share whoever is left.
    risks[1:] = hazards[cause] / np.maximum(total, 1)
    risks[2:] *= np.cumprod(1 - np.minimum(total[:-1], 1), axis=0)
    return np.cumsum(risks, axis=0)
