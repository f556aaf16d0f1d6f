"""Follow-up in the Poisson form: each patient's events in each period, observed and expected."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.learn.core.data import Floats
from prognofuse.learn.survival.baseline import period_risk_sets
from prognofuse.predictor.nodes.incidence import LARGEST_LOG_RATIO

LEAST_EVENTS = 15  # Of a period.
_MOST_PERIODS = 4
_LEAST_VARIANCE = 0.25  # That of two even periods. A rare cause's events may all fall in one.


def choose_cuts(event_times: Floats) -> Floats:
    """Divide follow-up into up to four periods, with equally many events and enough in each."""
    n_periods = min(_MOST_PERIODS, len(event_times) // LEAST_EVENTS)
    if n_periods < 2:
        return np.empty(0)
    cuts = np.quantile(event_times, np.arange(1, n_periods) / n_periods, method="inverted_cdf")
    return np.unique(cuts[cuts < event_times.max()])


class Periods:
    """One cause's events. Matrices have a row for each patient and a column for each period.

    With the baseline hazard at Breslow's estimate, Cox's partial likelihood is that of Poisson
    counts (Whitehead, Applied Statistics 1980;29:268), and its slope is observed less expected.

    Attributes
    ----------
    observed : ndarray
        1 in the period of a patient's event.
    shares : ndarray of shape (n_periods,)
        Each period's share of the events.
    clock : ndarray of shape (n_periods,)
        The periods' ranks, with mean 0 and variance 1 over the events.
    """

    def __init__(self, y: NDArray, status: int, cuts: ArrayLike = ()) -> None:
        self._risk_sets = period_risk_sets(y, status, cuts)
        self.observed = np.zeros((len(y), len(self._risk_sets)))
        for period, sets in enumerate(self._risk_sets):
            self.observed[sets.rows[sets.events], period] = 1
        events = self.observed.sum(axis=0)
        self.shares = events / max(events.sum(), 1)
        ranks = np.arange(len(events)) - self.shares @ np.arange(len(events))
        self.clock = ranks / np.sqrt(max(self.shares @ ranks**2, _LEAST_VARIANCE))

    def expected(self, log_ratios: Floats | float = 0.0) -> Floats:
        """The events that these log hazard ratios predict. Each period's sum to those observed."""
        return self.evaluate(log_ratios)[1]

    def evaluate(self, log_ratios: Floats | float) -> tuple[float, Floats]:
        """The log partial likelihood, and the expected events."""
        bounded = np.clip(log_ratios, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
        by_period = np.broadcast_to(bounded, self.observed.shape).T
        log_likelihood, expected = 0.0, np.zeros_like(self.observed)
        for period, sets in enumerate(self._risk_sets):
            if len(sets.events):
                ratios = np.exp(by_period[period][sets.rows])
                totals = sets.sums(ratios)
                log_likelihood += np.log(ratios[sets.events] / totals).sum()
                expected[sets.rows, period] = ratios * np.maximum(sets.spread(1 / totals), 0)
        return log_likelihood, expected
