"""Whether predicted risks match observed rates."""

from dataclasses import replace

import numpy as np
import scipy

from prognofuse.measure.logistic import LogisticProblem, solve_least_squares
from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import (
    FEWEST_EVENTS,
    Codes,
    Flags,
    Floats,
    Statistic,
    weighted_mean,
)

RISK_FLOOR = 1e-8  # Keeps the logarithms of risks of exactly 0 or 1 finite.
SPAN = 2 / 3


def log_odds(risk: Floats) -> Floats:
    return scipy.special.logit(np.clip(risk, RISK_FLOOR, 1 - RISK_FLOOR))


def calibration_intercept(q: Question) -> Statistic:
    """Calibration in the large: the shift in log odds that the outcomes ask for. Ideally 0."""
    known = q.event[q.weights > 0]
    if known.all() or not known.any():
        return Statistic.unknown(len(q.event))
    return _last_coefficient(np.ones((1, len(q.event))), log_odds(q.risk), q)


def calibration_slope(q: Question) -> Statistic:
    """The outcome's regression on the log odds. Ideally 1; below it, risks are too extreme."""
    score = log_odds(q.risk)
    cases, controls = score[q.event & (q.weights > 0)], score[~q.event & (q.weights > 0)]
    if (fewest := min(len(cases), len(controls))) < FEWEST_EVENTS:
        return Statistic.unknown(len(q.event))
    if min(cases.max() - controls.min(), controls.max() - cases.min()) < 1e-9:
        return Statistic.unknown(len(q.event))  # Constant or separating risks have no finite slope.
    design = np.stack([np.ones(len(score)), score - score.mean()])
    slope = _last_coefficient(design, np.zeros(len(score)), q)
    return replace(slope, size=fewest, spreads=_spread_by_fold(design[1], q.folds))


def observed_expected(q: Question) -> Statistic:
    """The observed rate over the mean risk. Ideally 1; above it, risks are too low."""
    observed = q.account(weighted_mean(q.event, q.weights))
    expected = weighted_mean(q.risk, q.everyone)
    if not expected.value > 0:
        return Statistic.unknown(len(q.event))
    ratio = observed.value / expected.value
    influence = (observed.influence - ratio * expected.influence) / expected.value
    return Statistic(ratio, influence, observed.size)


def smooth_rate(event: Flags, risk: Floats, weights: Floats, at: Floats) -> Floats:
    """The observed rate near each risk: Cleveland's lowess, without robustness iterations."""
    order = np.argsort(risk, kind="stable")
    order = order[weights[order] > 0]
    risk, event, weights = risk[order], event[order], weights[order]
    neighbours = min(len(risk), max(2, int(SPAN * len(risk) + 1e-7)))
    rates = np.empty(len(at))
    for index, centre in enumerate(at):
        distance = np.abs(risk - centre)
        radius = np.partition(distance, neighbours - 1)[neighbours - 1] + 1e-12
        near = slice(*np.searchsorted(risk, [centre - radius, centre + radius]))
        ratio = distance[near] / radius
        taper = 1 - ratio * ratio * ratio
        local = weights[near] * taper * taper * taper
        local /= local.sum()
        middle = local @ risk[near]
        offset = risk[near] - middle
        variance = local @ offset**2
        slope = local @ (offset * event[near]) / variance if variance > 1e-12 else 0.0
        rates[index] = local @ event[near] + slope * (centre - middle)
    return rates


def _spread_by_fold(score: Floats, folds: Codes) -> Floats:
    sizes = np.bincount(folds)
    means = np.bincount(folds, score) / np.maximum(sizes, 1)
    squares = np.bincount(folds, (score - means[folds]) ** 2)
    return np.sqrt(squares[sizes > 2] / (sizes[sizes > 2] - 1))


def _last_coefficient(design: Floats, offset: Floats, q: Question) -> Statistic:
    """Fit a logistic regression (terms x rows); the influences give the sandwich variance."""
    fit = LogisticProblem(design, q.event[None], q.weights, offset).solve()
    if not fit.converged:
        return Statistic.unknown(len(q.event))
    fitted, pulls = fit.risks[0], solve_least_squares(fit.hessian, np.eye(len(design))) @ design
    influence = pulls[-1] * q.weights * (q.event - fitted)
    found = Statistic(float(fit.coefficients[0, -1]), influence, len(q.event))
    if q.followed is None:
        return found
    leverage = np.sum(pulls * design, axis=0) * q.weights * fitted * (1 - fitted)
    return q.account(replace(found, leverage=leverage))
