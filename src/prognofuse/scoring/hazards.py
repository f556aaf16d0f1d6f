"""Recalibrating a model of time to event (van Houwelingen, Stat Med 2000;19:3401).

The model's log hazard ratios are the one predictor of a new Cox model for each cause. Its slope is
fixed at 1 or fitted, and its baseline hazard is the new cohort's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from prognofuse.learn.survival.baseline import fit_incidence, n_causes, period_risk_sets
from prognofuse.learn.survival.horizon import chances_by, marginal_shape
from prognofuse.measure.statistic import Floats
from prognofuse.measure.survival import COMPETING, EVENT
from prognofuse.measure.survival.cox import CoxProblem
from prognofuse.predictor.nodes import Chain, Linear, chain
from prognofuse.predictor.nodes.incidence import Incidence

_FEWEST_FOR_SLOPE = 10  # Competing events.
_LARGEST_FITTED = 15  # A risk of exactly 0 must not decide the slope.


class NewHazards(NamedTuple):
    """`node` goes from the model's log hazard ratios to the new curves."""

    node: Chain
    slope: float
    competing_slope: float | None = None


def refit_by_cause(
    log_ratios: Floats, y: NDArray, old: Incidence, *, with_slope: bool
) -> NewHazards:
    """For a model of cause-specific hazards.

    If it never saw a competing event, that cause takes the event's ratios, with a slope of its own.
    """
    by_period = np.eye(old.n_periods)
    causes = max(old.n_causes, n_causes(y))
    weights, slopes = np.zeros((old.n_causes, causes)), []
    for cause, status in enumerate((EVENT, COMPETING)[:causes]):
        is_new = cause >= old.n_causes
        source = 0 if is_new else cause
        enough = status == EVENT or np.sum(y["status"] == status) >= _FEWEST_FOR_SLOPE
        slope = 0.0 if is_new else 1.0
        if enough and (with_slope or is_new):
            own = np.hsplit(log_ratios, old.n_causes)[source]
            slope = float(_cox_slopes(own.T.reshape(-1, 1), y, status, old.cuts)[0])
        weights[source, cause] = slope
        slopes.append(slope)
    rescale = Linear(
        weights=np.kron(weights, by_period), intercept=np.zeros(causes * old.n_periods)
    )
    return NewHazards(chain(rescale, fit_incidence(rescale(log_ratios), y, old.cuts)), *slopes)


def refit_at_horizon(scores: Floats, y: NDArray, horizon: float, *, with_slope: bool) -> NewHazards:
    """For a model whose one score is `log(-log(1 - risk))` by a horizon, whatever competes.

    Counting competing events as censored would overstate every risk. So a Cox model of each cause
    completes the early-censored patients' outcomes and gives the curves their shape, and the score
    is refitted to those outcomes.
    """
    bounded = np.clip(scores, -_LARGEST_FITTED, _LARGEST_FITTED)
    centred = bounded - bounded.mean()
    terms = np.hstack([centred, np.minimum(centred**2, 9 * centred.var())])
    statuses = (EVENT, COMPETING)[: n_causes(y)]
    log_ratios = np.column_stack([terms @ _cox_slopes(terms, y, each, (), 1) for each in statuses])
    by_cause = fit_incidence(log_ratios, y)
    chances = chances_by(horizon, by_cause, log_ratios, y)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        hazard = np.exp(np.clip(parameters[0] + parameters[1] * bounded[:, 0], -30, 6))
        risk = -np.expm1(-hazard)
        residuals = hazard * (1 - chances / risk)
        value = np.mean((1 - chances) * hazard - chances * np.log(risk))
        return value, np.array([residuals.mean(), np.mean(residuals * bounded[:, 0])])

    bounds = [(-np.inf, np.inf), (-np.inf, np.inf) if with_slope else (1, 1)]
    shift, slope = minimize(loss, np.array([0.0, 1.0]), jac=True, bounds=bounds, tol=1e-13).x
    rescale = Linear(weights=np.array([[slope]]), intercept=np.array([shift]))
    return NewHazards(chain(rescale, marginal_shape(by_cause, log_ratios, horizon)), float(slope))


def _cox_slopes(
    terms: Floats, y: NDArray, status: int, cuts: Floats | tuple[()], penalty: float = 1e-6
) -> Floats:
    """`terms` has the patients' rows once for each period, and each period is a stratum."""
    periods = period_risk_sets(y, status, cuts)
    for period, sets in enumerate(periods):
        sets.rows = sets.rows + period * len(y)
    bounded = np.clip(terms, -_LARGEST_FITTED, _LARGEST_FITTED)
    return (
        CoxProblem(bounded, [sets for sets in periods if len(sets.events)])
        .solve(penalty)
        .coefficients
    )
