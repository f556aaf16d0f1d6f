"""Logistic recalibration (Cox, Biometrika 1958;45:562), for any number of classes and models."""

from collections.abc import Callable

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from prognofuse.measure.statistic import Codes, Floats

LEAST_SLOPE = 0.01  # Recalibration never reverses the ranking of patients.


def fit_log_pool(
    log_risks: Floats,
    y: Codes,
    weights: Floats,
    *,
    start: Floats | float = 1.0,
    bounds: tuple[float, float] = (LEAST_SLOPE, np.inf),
    penalty: Callable[[Floats], tuple[float, Floats]] | None = None,
    tolerance: float | None = None,
) -> tuple[Floats, Floats]:
    """The likeliest slopes and shifts of `softmax(sum(slope * log_risks) + shifts)`.

    `log_risks` is models x rows x classes. Each model has a slope, which begins at `start` and
    stays within `bounds`. `penalty` takes the slopes followed by the classes' shifts, and returns
    their negative log prior and its gradient.
    """
    n_models, _, n_classes = log_risks.shape
    observed = np.eye(n_classes)[y]
    counts = weights[:, None] * observed

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slopes, shifts = parameters[:n_models], parameters[n_models:]
        pooled = log_softmax(np.einsum("m,mrc->rc", slopes, log_risks) + shifts, axis=1)
        residuals = weights[:, None] * (np.exp(pooled) - observed)
        gradient = np.append((log_risks * residuals).sum(axis=(1, 2)), residuals.sum(axis=0))
        cost, cost_gradient = (0.0, 0.0) if penalty is None else penalty(parameters)
        return cost - (counts * pooled).sum(), gradient + cost_gradient

    limits = [bounds] * n_models + [(-np.inf, np.inf)] * n_classes
    first = np.append(np.broadcast_to(start, n_models), np.zeros(n_classes))
    best = scipy.optimize.minimize(loss, first, jac=True, bounds=limits, tol=tolerance).x
    return best[:n_models], best[n_models:]


def fit_recalibration(
    log_risks: Floats, y: Codes, weights: Floats, *, with_slope: bool
) -> tuple[Floats, float]:
    """The most likely shifts and slope for `recalibrated`. The first class's shift is 0."""
    bounds = (LEAST_SLOPE, np.inf) if with_slope else (1, 1)
    shares = weights / weights.sum()
    [slope], shifts = fit_log_pool(log_risks[None], y, shares, bounds=bounds, tolerance=1e-13)
    return shifts - shifts[0], float(slope)


def recalibrated(log_risks: Floats, shifts: Floats, slope: float) -> Floats:
    """For two classes: new log odds = shift + slope x old log odds."""
    return softmax(slope * log_risks + shifts, axis=1)
