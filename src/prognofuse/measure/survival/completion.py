"""The rest of the follow-up of patients who have no one left to pass their weight to.

Where a site or a treatment is followed for less time than the horizon, no weight can stand in for
its survivors. Each keeps their own prediction, and their further course is imputed from hazards
that are constant within periods (Friedman, Ann Stat 1982;10:101). The hazards depend on the
predicted risk and on the stratum. Each stratum shows, for as long as it was seen, its own level of
risk and how well the prediction ranks its patients, so a model gets no credit there for doing well
elsewhere.
"""

from typing import NamedTuple

import numpy as np

from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT

_MOST_PERIODS, _EVENTS_PER_PERIOD = 8, 20
_RISK_LEVELS = 40
_RISK_FLOOR = 1e-4
_MOST_STEPS = 50
_OWN_EFFECT_SD = 0.5  # Of the prior for a stratum's departure from the risk's common effect.
# Multiples of these fill the unit interval evenly, so draws add less noise than random ones would.
_STEPS_OF_DRAWS = {EVENT: (np.sqrt(5) - 1) / 2, COMPETING: np.sqrt(2) - 1}


class _Hazards(NamedTuple):
    """One cause's, by cell and period."""

    rates: Floats
    covariance: Floats  # of the coefficients
    residuals: Floats  # rows x periods: weighted events less those expected


class Completion:
    """`time` and `status`, in which the `stranded` rows are followed on to `until`.

    The draws depend on no prediction, so two recipes are compared on nearly the same outcomes.
    """

    def __init__(
        self,
        observed: tuple[Floats, Codes],
        weights: Floats,
        strata: Codes,
        risk: Floats,
        stranded: Flags,
        until: float,
    ) -> None:
        time, status = observed
        ended = np.where(time <= until, status, CENSORED)
        self.edges = _period_edges(time[ended != CENSORED], until)
        self.cells, self.design = _design(strata, risk, len(self.edges) - 1)
        exposure = self._exposure(time)
        self.hazards = {
            cause: self._fit(self._events(time, ended == cause), exposure, weights)
            for cause in _STEPS_OF_DRAWS
            if np.any(weights[ended == cause])
        }
        rows = np.flatnonzero(stranded)
        self.rows = rows = rows[np.lexsort((time[rows], strata[rows]))]
        self.time, self.status = time.astype(np.float64), status.copy()
        self.time[rows] = time.max()
        # One start for all cohorts would make its slight unevenness a bias.
        rng = np.random.default_rng([len(rows), int(np.count_nonzero(ended))])
        for cause in self.hazards:
            drawn = self._draw(cause, exposure[rows], rng.random())
            first = drawn < self.time[rows]
            self.time[rows[first]], self.status[rows[first]] = drawn[first], cause
        added = self._exposure(self.time[rows]) - exposure[rows]
        self.imputed_residuals = {
            cause: self._events(self.time[rows], self.status[rows] == cause)
            - added * hazards.rates[self.cells[rows]]
            for cause, hazards in self.hazards.items()
        }

    def account(self, influence: Floats) -> Floats:
        """Add what each row does to a measure by way of the fitted hazards.

        Robins and Wang, Biometrika 2000;87:113.
        """
        total, cells = influence.copy(), self.cells[self.rows]
        for cause, hazards in self.hazards.items():
            pulls = self._by_cell(cells, influence[self.rows, None] * self.imputed_residuals[cause])
            gradient = np.tensordot(pulls, self.design, 2)
            effects = self.design @ (hazards.covariance @ gradient)
            total += np.einsum("ij,ij->i", hazards.residuals, effects[self.cells])
        return total

    def _exposure(self, time: Floats) -> Floats:
        return np.clip(time[:, None] - self.edges[:-1], 0, np.diff(self.edges))

    def _events(self, time: Floats, event: Flags) -> Floats:
        period = np.searchsorted(self.edges[1:-1], time)
        return np.eye(len(self.edges) - 1)[period] * event[:, None]

    def _by_cell(self, cells: Codes, values: Floats) -> Floats:
        return np.column_stack([np.bincount(cells, each, len(self.design)) for each in values.T])

    def _fit(self, events: Floats, exposure: Floats, weights: Floats) -> _Hazards:
        """Poisson regression. A standard normal prior keeps strata with few events finite."""
        counts, times = (
            self._by_cell(self.cells, weights[:, None] * each).ravel()
            for each in (events, exposure)
        )
        X, overall = self.design.reshape(len(counts), -1), counts.sum() / times.sum()
        penalty = np.where(np.arange(X.shape[1]) < events.shape[1], 0.1, 1.0)
        coefficients = np.zeros(X.shape[1])
        for _ in range(_MOST_STEPS):
            expected = times * overall * np.exp(X @ coefficients)
            covariance = np.linalg.inv((X.T * expected) @ X + np.diag(penalty))
            step = covariance @ ((counts - expected) @ X - penalty * coefficients)
            coefficients += step / max(1, np.abs(X @ step).max())
            if np.abs(step).max() < 1e-6:
                break
        rates = overall * np.exp(self.design @ coefficients)
        residuals = weights[:, None] * (events - exposure * rates[self.cells])
        return _Hazards(rates, covariance, residuals)

    def _draw(self, cause: int, seen: Floats, start: float) -> Floats:
        """When this cause would strike each stranded row; infinite if not within the periods."""
        uniform = 1 - (start + np.arange(len(seen)) * _STEPS_OF_DRAWS[cause]) % 1
        rates, widths = self.hazards[cause].rates[self.cells[self.rows]], np.diff(self.edges)
        goal = np.sum(seen * rates, axis=1) - np.log(uniform)
        at_start = np.cumsum(widths * rates, axis=1) - widths * rates
        spent = np.clip((goal[:, None] - at_start) / rates, 0, widths)
        return np.where(spent[:, -1] < widths[-1], spent.sum(axis=1), np.inf)


def _period_edges(event_times: Floats, until: float) -> Floats:
    count = int(np.clip(len(event_times) // _EVENTS_PER_PERIOD, 1, _MOST_PERIODS))
    inner = np.quantile(event_times, np.arange(1, count) / count) if count > 1 else np.empty(0)
    return np.unique([0, *inner, until])


def _design(strata: Codes, risk: Floats, n_periods: int) -> tuple[Codes, Floats]:
    """Each row's cell of stratum and level of risk, and the terms as cells x periods x terms.

    They are the period, the risk as a log hazard, a trend in that over time, the stratum, and the
    stratum's own effect of the risk.
    """
    log_hazard = np.log(-np.log1p(-np.clip(risk, _RISK_FLOOR, 1 - _RISK_FLOOR)))
    log_hazard = (log_hazard - log_hazard.mean()) / max(log_hazard.std(), 1e-6)
    cuts = np.quantile(log_hazard, np.arange(1, _RISK_LEVELS) / _RISK_LEVELS)
    labels = strata * _RISK_LEVELS + np.searchsorted(cuts, log_hazard)
    labels, cells = np.unique(labels, return_inverse=True)
    means = np.bincount(cells, log_hazard) / np.bincount(cells)
    level = means[:, None, None]
    stratum = np.eye(strata.max() + 1)[labels // _RISK_LEVELS, None, :]
    trend = level * np.arange(n_periods)[:, None] / n_periods
    terms = np.eye(n_periods), level, trend, stratum, _OWN_EFFECT_SD * level * stratum
    whole = [np.broadcast_to(term, (len(labels), n_periods, term.shape[-1])) for term in terms]
    return cells, np.concatenate(whole, axis=2)
