"""A compiled Gibbs sampler for logistic regression with blocks of mixture priors.

Polya-Gamma weights (Polson, Scott and Windle, JASA 2013;108:1339) make each conditional
normal. We draw them from the gamma distribution of the same mean and variance. With more than
two classes, each class's score is drawn given the others' (Holmes and Held, Bayesian Anal
2006;1:145).
"""

# ruff: noqa: NPY002  (numba keeps its own generator behind these functions.)

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
# No fastmath: with it, freshly compiled code rounds differently from code read from the cache.
_compiled = njit(cache=True, error_model="numpy")
_INTERCEPT_PRECISION = 0.04


@_compiled
def _derivatives(x: Array, weight: Array, residual: Array, weighted: Array) -> tuple[float, float]:
    """The likelihood's curvature and slope along one column. `weighted` is scratch space."""
    for i in range(len(x)):
        weighted[i] = weight[i] * x[i]
    return float(np.dot(weighted, x)), float(np.dot(x, residual))


@_compiled
def _update_residual(x: Array, weight: Array, residual: Array, change: float) -> None:
    step = np.float32(change)
    for i in range(len(x)):
        residual[i] -= weight[i] * x[i] * step


@_compiled
def _draw_from_mixture(
    curvature: float, slope_at_0: float, variances: Array, odds: Array, scratch: Array
) -> tuple[float, int, float]:
    """Draw a coefficient whose prior mixes normals of rising variance.

    The log likelihood has this curvature, and this slope at 0. Returns the draw, its
    component and the conditional mean.
    """
    largest_gain = 0.5 * slope_at_0 * slope_at_0 * variances[-1] / (1 + curvature * variances[-1])
    total = mean = 0.0
    for c in range(len(variances)):
        spread = 1 + curvature * variances[c]
        gain = 0.5 * slope_at_0 * slope_at_0 * variances[c] / spread
        scratch[c] = odds[c] * np.exp(gain - largest_gain) / np.sqrt(spread)
        total += scratch[c]
        mean += scratch[c] * slope_at_0 * variances[c] / spread
    remaining, c = np.random.random() * total, 0
    while c < len(variances) - 1 and remaining > scratch[c]:
        remaining -= scratch[c]
        c += 1
    variance = variances[c] / (1 + curvature * variances[c])
    return _normal(slope_at_0 * variance, variance), c, mean / total


@_compiled
def _normal(mean: float, variance: float) -> float:
    if variance == 0:
        return mean
    return mean + np.sqrt(variance) * np.random.standard_normal()


@_compiled
def _polya_gamma(count: float, log_odds: float) -> float:
    z = max(abs(log_odds), 0.01)
    decay = np.exp(-z)
    tanh = (1 - decay) / (1 + decay)
    mean = tanh / (2 * z)
    variance = (tanh - z * (1 - tanh * tanh) / 2) / (2 * z * z * z)
    return max(np.random.standard_gamma(count * mean * mean / variance) * variance / mean, 1e-4)


@_compiled
def _sweep_sparse(
    Z: Array,
    weight: Array,
    residual: Array,
    beta: Array,
    means: Array,
    variances: Array,
    odds: Array,
    tally: Array,
) -> None:
    """Redraw coefficients that each pick their own component."""
    scratch, weighted = np.empty(len(variances)), np.empty_like(weight)
    for j in range(len(beta)):
        curvature, slope = _derivatives(Z[j], weight, residual, weighted)
        slope_at_0 = slope + curvature * beta[j]
        drawn, component, means[j] = _draw_from_mixture(
            curvature, slope_at_0, variances, odds, scratch
        )
        tally[component] += 1
        if drawn != beta[j]:
            _update_residual(Z[j], weight, residual, drawn - beta[j])
            beta[j] = drawn


@_compiled
def _sweep_dense(
    Z: Array,
    weight: Array,
    residual: Array,
    unit: Array,
    means: Array,
    variances: Array,
    odds: Array,
    scale: float,
) -> float:
    """Redraw coefficients `scale * unit`, and return the new scale."""
    # `unit @ Z` is summed afresh: carried between sweeps, rescaling would magnify its rounding.
    fitted = np.zeros_like(weight)
    squares, weighted = 0.0, np.empty_like(weight)
    for j in range(len(unit)):
        x = Z[j]
        curvature, slope = _derivatives(x, weight, residual, weighted)
        variance = 1 / (1 + curvature * scale * scale)
        mean = variance * scale * (slope + curvature * scale * unit[j])
        drawn = _normal(mean, variance)
        value, step = np.float32(drawn), np.float32(scale * (drawn - unit[j]))
        for i in range(len(x)):
            fitted[i] += x[i] * value
            residual[i] -= weight[i] * x[i] * step
        unit[j], means[j] = drawn, scale * mean
        squares += drawn * drawn

    curvature, slope = _derivatives(fitted, weight, residual, weighted)
    scratch, slope_at_0 = np.empty(len(variances)), slope + curvature * scale
    drawn, component, _ = _draw_from_mixture(curvature, slope_at_0, variances, odds, scratch)
    _update_residual(fitted, weight, residual, drawn - scale)

    # Strong data pin the product of scale and units, so also propose to trade one for the other.
    log_factor = _normal(0.0, 2.25 / (len(unit) + 1))
    factor = np.exp(log_factor)
    cost = (len(unit) - 1) * log_factor + 0.5 * squares * (1 / (factor * factor) - 1)
    cost += 0.5 * drawn * drawn * (factor * factor - 1) / variances[component]
    if np.random.standard_gamma(1.0) < cost:
        return drawn  # Metropolis rejects: minus the log of a uniform draw is Gamma(1).
    for j in range(len(unit)):
        unit[j] /= factor
    return drawn * factor


@_compiled
def sweep_terms(Z: Array, weight: Array, residual: Array, priors: Any, state: Any) -> None:
    """Redraw every coefficient of one score, given a quadratic log likelihood.

    `weight` is each row's curvature, and `residual` its slope at the present score. A dense
    block's coefficients are its `beta` times its scale.
    """
    bounds, dense, variances, prior_odds = priors
    beta, means, scales, odds, tally = state
    curvature, slope = _derivatives(Z[0], weight, residual, np.empty_like(weight))
    variance = 1 / (curvature + _INTERCEPT_PRECISION)
    means[0] = variance * (slope + curvature * beta[0])
    drawn = _normal(means[0], variance)
    _update_residual(Z[0], weight, residual, drawn - beta[0])
    beta[0] = drawn

    for b in range(len(dense)):
        low, high = bounds[b], bounds[b + 1]
        block = (Z[low:high], weight, residual, beta[low:high], means[low:high])
        if dense[b]:
            scales[b] = _sweep_dense(*block, variances[b], prior_odds[b], scales[b])
        else:
            _sweep_sparse(*block, variances[b], odds[b], tally[b])


@_compiled
def draw_odds(tally: Array, odds: Array) -> None:
    """Redraw each block's odds of its components, from the prior odds plus a sweep's picks."""
    for b in range(len(odds)):
        for c in range(odds.shape[1]):
            odds[b, c] = np.random.standard_gamma(tally[b, c]) + 1e-12


@_compiled
def set_seed(seed: int) -> None:
    """Seed the generator of this thread's compiled draws."""
    np.random.seed(seed)


@_compiled
def _add_held_out(
    scores: Array, y: Array, counts: Array, groups: Array, risks: Array, held_out: Array
) -> None:
    """Add this draw's risks, weighted by 1 over their group's likelihood.

    This is leave-one-out by importance sampling (Gelfand, Dey and Chang, 1992).
    """
    group_loss = np.zeros(len(y))
    for i in range(len(y)):
        total = 0.0
        for k in range(len(scores)):
            risks[i, k] = np.exp(scores[k, i])
            total += risks[i, k]
        for k in range(len(scores)):
            risks[i, k] /= total
        group_loss[groups[i]] -= counts[i] * np.log(risks[i, y[i]])
    for i in range(len(y)):
        importance = np.exp(min(group_loss[groups[i]], 600.0))
        for k in range(len(scores)):
            held_out[i, k] += importance * risks[i, k]


@_compiled
def sample(
    Z: Array,
    y: Array,
    counts: Array,
    groups: Array,
    bounds: Array,
    dense: Array,
    variances: Array,
    prior_odds: Array,
    sweeps: int,
    seed: int,
    posterior: Array,
    held_out: Array,
) -> None:
    """Fill `posterior` with mean coefficients, and `held_out` with unnormalised risks.

    `Z` has a float32 row for each term, the constant first. Block b is its rows from
    `bounds[b]` to `bounds[b + 1]`. Row i counts as `counts[i]` patients. `posterior` has a row
    for each class, or one for the second of two.
    """
    np.random.seed(seed)
    (n_rows, n_classes), (n_scores, n_terms) = held_out.shape, posterior.shape
    beta, means = np.zeros((n_scores, n_terms)), np.zeros((n_scores, n_terms))
    scores, log_others, risks = np.zeros((n_classes, n_rows)), np.zeros(n_rows), held_out.copy()
    weight, residual = np.zeros(n_rows, np.float32), np.zeros(n_rows, np.float32)
    scales, odds = np.zeros((n_scores, len(dense))), prior_odds.copy()
    burn_in = sweeps // 4

    for sweep in range(sweeps):
        tally = prior_odds.copy()
        for s in range(n_scores):
            k = s + n_classes - n_scores
            for i in range(n_rows):
                if n_classes > 2:
                    total = 0.0
                    for other in range(n_classes):
                        total += np.exp(scores[other, i]) if other != k else 0.0
                    log_others[i] = np.log(total)
                log_odds = scores[k, i] - log_others[i]
                weight[i] = _polya_gamma(counts[i], log_odds)
                residual[i] = counts[i] * ((y[i] == k) - 0.5) - weight[i] * log_odds

            state = (beta[s], means[s], scales[s], odds, tally)
            sweep_terms(Z, weight, residual, (bounds, dense, variances, prior_odds), state)
            for i in range(n_rows):
                target = counts[i] * ((y[i] == k) - 0.5)
                scores[k, i] = (target - residual[i]) / weight[i] + log_others[i]

        draw_odds(tally, odds)
        if sweep >= burn_in:
            _add_held_out(scores, y, counts, groups, risks, held_out)
            for s in range(n_scores):
                for j in range(n_terms):
                    posterior[s, j] += means[s, j] / (sweeps - burn_in)
