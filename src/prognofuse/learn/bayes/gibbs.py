"""The compiled draws of a Gibbs sampler for regression with blocks of mixture priors.

Callers allocate every array, draw the random numbers and loop over the sweeps, which keeps
compiling short. NumPy's generator is also several times as fast as numba's.
"""

import math
from typing import Any

import numpy as np
from numba import float32, float64, njit
from numpy.typing import NDArray

Array = NDArray[Any]

# Nothing compiled here allocates, so reference counting (`_nrt`) would only cost time.
_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_kernel = njit(cache=True, **_COMMON)
# Helpers are inlined. One that is called is optimised again when its caller is cached, so its
# reordered sums would round differently on a first run and on later ones.
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
_helper: Any = njit(**_INLINED, **_COMMON)
_summing: Any = njit(fastmath={"reassoc"}, **_INLINED, **_COMMON)

# Terms from `low` to `high` share a prior that mixes three normals. In a sparse block each term
# picks a component, and `tally` is the prior odds plus those picks. A dense block picks one for
# the scale that its terms share, by the prior odds in `tally`.
BLOCK = np.dtype(
    [("low", "i8"), ("high", "i8"), ("dense", "i8"), ("variances", "f8", 3), ("tally", "f8", 3)]
)
TERM = np.dtype(
    [
        ("beta", "f8"),  # The coefficient, in units of its block's scale.
        ("component", "i8"),
        ("period", "i8"),  # The sweeps from one visit to the next, a power of 2.
        ("visits", "f8"),
        ("sum_of_means", "f8"),
        ("sum_of_influences", "f8"),  # Mean squares, in the likelihood's standard errors.
    ]
)


@_summing
def _derivatives(x: Array, rows: Any) -> tuple[float, float]:
    """The log likelihood's curvature and slope along one term."""
    weight, target, score, _ = rows
    curvature = slope = float32(0)
    for i in range(x.size):
        curvature += weight[i] * x[i] * x[i]
        slope += x[i] * (target[i] - weight[i] * score[i])
    return float64(curvature), float64(slope)


@_helper
def _add(total: Array, x: Array, multiple: float) -> None:
    step = float32(multiple)
    for i in range(x.size):
        total[i] += x[i] * step


@_helper
def _draw_from_mixture(
    curvature: float, slope_at_0: float, block: Any, normal: float, uniform: float
) -> tuple[float, int, float, float]:
    """Draw a coefficient whose prior mixes three normals of rising variance.

    Returns the draw, its component, and the conditional mean and mean square.
    """
    variances, odds = block.variances, block.tally
    shrink0 = 1 / (1 + curvature * variances[0])
    shrink1 = 1 / (1 + curvature * variances[1])
    shrink2 = 1 / (1 + curvature * variances[2])
    var0, var1, var2 = variances[0] * shrink0, variances[1] * shrink1, variances[2] * shrink2
    square = slope_at_0 * slope_at_0
    # Marginal likelihoods, relative to the widest component's exponent, so that none overflows.
    chance0 = odds[0] * math.sqrt(shrink0) * math.exp(square * (var0 - var2) / 2)
    chance1 = odds[1] * math.sqrt(shrink1) * math.exp(square * (var1 - var2) / 2)
    chance2 = odds[2] * math.sqrt(shrink2)
    total = chance0 + chance1 + chance2
    variance = (chance0 * var0 + chance1 * var1 + chance2 * var2) / total
    variance_squared = (
        chance0 * var0 * var0 + chance1 * var1 * var1 + chance2 * var2 * var2
    ) / total

    pick = uniform * total
    component = (pick > chance0) + (pick > chance0 + chance1)
    own = (var0, var1, var2)[component]
    drawn = slope_at_0 * own + math.sqrt(own) * normal
    return drawn, component, slope_at_0 * variance, variance + square * variance_squared


@_helper
def _sweep_sparse(
    design: Array, rows: Any, block: Any, terms: Array, sweep: int, noise: Array, used: int
) -> int:
    """Redraw those that are due of the coefficients that each pick their own component."""
    score, tally = rows[2], block.tally
    for j in range(block.low, block.high):
        term = terms[j]
        if sweep & (term.period - 1):
            continue
        x = design[j]
        curvature, slope = _derivatives(x, rows)
        # With the odds integrated out, they are the prior's plus the other terms' picks.
        tally[term.component] -= 1
        drawn, component, mean, mean_square = _draw_from_mixture(
            curvature, slope + curvature * term.beta, block, noise[0, used], noise[1, used]
        )
        tally[component] += 1
        used += 1
        if drawn != term.beta:
            _add(score, x, drawn - term.beta)
        term.beta, term.component = drawn, component
        term.visits += 1
        term.sum_of_means += mean
        term.sum_of_influences += curvature * mean_square
    return used


@_helper
def _sweep_dense(
    design: Array, rows: Any, block: Any, terms: Array, scale: float, noise: Array, used: int
) -> tuple[float, int]:
    """Redraw coefficients that are standard normal in units of `scale`, and then the scale."""
    _, _, score, fitted = rows
    for i in range(fitted.size):  # Summed afresh, or rescaling would magnify its rounding.
        fitted[i] = 0
    squares = 0.0
    for j in range(block.low, block.high):
        term, x = terms[j], design[j]
        curvature, slope = _derivatives(x, rows)
        variance = 1 / (1 + curvature * scale * scale)
        mean = variance * scale * (slope + curvature * scale * term.beta)
        drawn = mean + math.sqrt(variance) * noise[0, used]
        used += 1
        _add(score, x, scale * (drawn - term.beta))
        _add(fitted, x, drawn)
        squares += drawn * drawn
        term.beta = drawn
        term.visits += 1
        term.sum_of_means += scale * mean

    curvature, slope = _derivatives(fitted, rows)
    drawn, component, _, _ = _draw_from_mixture(
        curvature, slope + curvature * scale, block, noise[0, used], noise[1, used]
    )
    _add(score, fitted, drawn - scale)

    # Strong data pin the product of scale and units, so also propose to trade one for the other.
    size = block.high - block.low
    log_factor = 1.5 * noise[0, used + 1] / math.sqrt(size + 1.0)
    factor = math.exp(log_factor)
    cost = (size - 1) * log_factor + squares * (1 / (factor * factor) - 1) / 2
    cost += drawn * drawn * (factor * factor - 1) / (2 * block.variances[component])
    if noise[1, used + 1] < math.exp(-cost):  # Metropolis accepts.
        drawn *= factor
        for j in range(block.low, block.high):
            terms[j].beta /= factor
    return drawn, used + 2


@_kernel
def sweep_terms(
    design: Array,
    rows: Any,
    blocks: Array,
    scales: Array,
    terms: Array,
    sweep: int,
    noise: Array,
    used: int,
) -> int:
    """Redraw one score's coefficients, and keep the score in step. See `chain.Rows` for `rows`.

    `noise` has a row of normal and a row of uniform draws, of which the first `used` are spent.
    Returns how many are spent afterwards.
    """
    for b in range(blocks.size):
        if blocks[b].dense:
            scales[b], used = _sweep_dense(design, rows, blocks[b], terms, scales[b], noise, used)
        else:
            used = _sweep_sparse(design, rows, blocks[b], terms, sweep, noise, used)
    return used


@_kernel
def draw_weights(
    scores: Array, k: int, y: Array, counts: Array, weight: Array, target: Array
) -> None:
    """Make the likelihood of class k's score normal, given the other classes' `scores`.

    Polya-Gamma weights do that (Polson, Scott and Windle, JASA 2013;108:1339; Holmes and Held,
    Bayesian Anal 2006;1:145). We draw them from the inverse Gaussian distribution of the same mean
    and variance (Michael, Schucany and Haas, Am Stat 1976;30:88). Row i is `counts[i]` patients.
    On entry, `weight` holds normal draws and `target` uniform ones.
    """
    for i in range(y.size):
        normal, uniform, log_others = weight[i], target[i], 0.0
        if scores.shape[0] > 2:
            total = 0.0
            for other in range(scores.shape[0]):
                if other != k:
                    total += math.exp(float64(scores[other, i]))
            log_others = math.log(total)
        z = math.fabs(scores[k, i] - log_others) + 1e-3
        decay = math.exp(-z)
        mean = counts[i] * (1 - decay) / ((1 + decay) * 2 * z)
        variance = (
            counts[i] * (1 - decay * (decay + 2 * z)) / ((1 + decay) * (1 + decay) * 2 * z * z * z)
        )
        half = normal * normal * variance / (2 * mean * mean)
        ratio = 1 + half + math.sqrt(half * (half + 2))
        weight[i] = mean * (ratio if uniform * (1 + ratio) < 1 else 1 / ratio)
        target[i] = counts[i] * ((y[i] == k) - 0.5) + weight[i] * log_others
