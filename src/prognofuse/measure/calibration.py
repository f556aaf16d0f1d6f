"""Whether predicted risks match observed rates."""

import numpy as np
from scipy.special import expit, logit

from prognofuse.measure.statistic import Flags, Floats, Statistic

RISK_FLOOR = 1e-8  # Keeps the logarithms of risks of exactly 0 or 1 finite.
SPAN = 2 / 3


def log_odds(risk: Floats) -> Floats:
    return logit(np.clip(risk, RISK_FLOOR, 1 - RISK_FLOOR))


def calibration_intercept(event: Flags, risk: Floats, weights: Floats) -> Statistic:
    """Calibration in the large: the shift in log odds that the outcomes ask for. Ideally 0."""
    if event.all() or not event.any():
        return Statistic.unknown(len(event))
    return _last_coefficient(np.ones((1, len(event))), log_odds(risk), event, weights)


def calibration_slope(event: Flags, risk: Floats, weights: Floats) -> Statistic:
    """The outcome's regression on the log odds. Ideally 1; below it, risks are too extreme."""
    score = log_odds(risk)
    cases, controls = score[event], score[~event]
    if not (len(cases) and len(controls)):
        return Statistic.unknown(len(event))
    if min(cases.max() - controls.min(), controls.max() - cases.min()) < 1e-9:
        return Statistic.unknown(len(event))  # Constant or separating risks have no finite slope.
    design = np.stack([np.ones(len(score)), score - score.mean()])
    return _last_coefficient(design, np.zeros(len(score)), event, weights)


def smooth_rate(event: Flags, risk: Floats, weights: Floats, at: Floats) -> Floats:
    """The observed rate near each risk: Cleveland's lowess, without robustness iterations."""
    order = np.argsort(risk, kind="stable")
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


def _last_coefficient(design: Floats, offset: Floats, event: Flags, weights: Floats) -> Statistic:
    """Fit a logistic regression (terms x rows) by Newton's method; the variance is a sandwich."""

    def loss(coefficients: Floats) -> float:
        linear = offset + coefficients @ design
        return float(weights @ (np.logaddexp(0, linear) - event * linear))

    coefficients = np.zeros(len(design))
    current = loss(coefficients)
    for _ in range(60):
        fitted = expit(offset + coefficients @ design)
        information = (design * (weights * fitted * (1 - fitted))) @ design.T
        influence = np.linalg.pinv(information) @ design * (weights * (event - fitted))
        step = influence.sum(axis=1)
        if np.abs(step).max() < 1e-9 * (1 + np.abs(coefficients).max()):
            return Statistic(float(coefficients[-1]), influence[-1], len(event))
        while (trial := loss(coefficients + step)) > current * (1 + 1e-12):
            step /= 2
        coefficients, current = coefficients + step, trial
    return Statistic.unknown(len(event))
