"""Updating a model's intercept, or intercept and slope, for a new population."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from prognofuse.measure.statistic import Codes, Floats

LEAST_SLOPE = 0.01  # Recalibration never reverses the ranking of patients.


def fit_recalibration(
    log_risks: Floats, y: Codes, weights: Floats, *, with_slope: bool
) -> tuple[Floats, float]:
    """The most likely shifts and slope for `recalibrated`. The first class's shift is 0."""
    n_classes = log_risks.shape[1]
    observed, shares = np.eye(n_classes)[y], weights / weights.sum()

    def loss(theta: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(theta[0] * log_risks + np.append(0, theta[1:]), axis=1)
        error = shares[:, None] * (np.exp(fitted) - observed)
        gradient = np.append((error * log_risks).sum(), error.sum(axis=0)[1:])
        return -shares @ (observed * fitted).sum(axis=1), gradient

    bounds = [(LEAST_SLOPE, None) if with_slope else (1, 1)] + [(None, None)] * (n_classes - 1)
    theta = minimize(loss, np.eye(n_classes)[0], jac=True, bounds=bounds, tol=1e-13).x
    return np.append(0, theta[1:]), float(theta[0])


def recalibrated(log_risks: Floats, shifts: Floats, slope: float) -> Floats:
    """For two classes: new log odds = shift + slope x old log odds."""
    return softmax(slope * log_risks + shifts, axis=1)
