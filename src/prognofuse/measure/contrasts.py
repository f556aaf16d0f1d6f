"""Comparing a baseline characteristic between sets of patients."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from prognofuse.measure.ranks import midranks, rank_sum_p
from prognofuse.measure.statistic import Flags, Floats
from prognofuse.measure.survival.cox import CoxProblem, stratified
from prognofuse.measure.survival.log_rank import ChiSquare, log_rank

Test = Literal[
    "welch",
    "welch_anova",
    "mann_whitney",
    "kruskal",
    "brunner_munzel",
    "relative_effects",
    "chi_square",
    "fisher",
    "log_rank",
    "cox_score",
]

_FISHER_DRAWS = 9_999


def compare_numbers(samples: Sequence[Floats], *, ranks: bool) -> tuple[Test | None, float]:
    """A two-sided test that allows for unequal spreads, and its p value.

    Sets without values are left out.
    """
    samples = [sample for sample in samples if len(sample)]
    if len(samples) < 2 or np.ptp(np.concatenate(samples)) == 0:
        return None, np.nan
    if ranks or any(np.ptp(sample) == 0 for sample in samples):
        return _compare_ranks(samples)
    sizes, means, variances = np.transpose([(len(s), s.mean(), s.var(ddof=1)) for s in samples])
    return "welch" if len(samples) == 2 else "welch_anova", welch(sizes, means, variances)


def welch(sizes: Floats, means: Floats, variances: Floats) -> float:
    """Welch's analysis of variance (Biometrika 1951;38:330). For two sets it is his t test."""
    precisions = sizes / variances
    shares = precisions / precisions.sum()
    between = precisions @ (means - shares @ means) ** 2
    return _welch_p(between, len(sizes), np.sum((1 - shares) ** 2 / (sizes - 1)))


def _welch_p(wald: float, n_sets: int, doubt: float) -> float:
    """Welch's F for a Wald statistic. `doubt` is what estimating the sets' variances adds."""
    df, scale = n_sets - 1, doubt / (n_sets**2 - 1)
    ratio = max(wald, 0) / df / (1 + 2 * (n_sets - 2) * scale)
    return float(scipy.special.fdtrc(df, 1 / (3 * scale), ratio))


def _compare_ranks(samples: Sequence[Floats]) -> tuple[Test, float]:
    """Whichever of two rank tests gives the larger p.

    The usual one finds too much where a small set has the wider spread. Brunner and Munzel's
    allows for that, but finds too much where a small set's values are mostly tied.
    """
    robust, usual = relative_effects(samples), rank_sum_p(samples)
    if len(samples) == 2:
        return ("brunner_munzel", robust) if robust > usual else ("mann_whitney", usual)
    return ("relative_effects", robust) if robust > usual else ("kruskal", usual)


def relative_effects(samples: Sequence[Floats]) -> float:
    """A Wald test of equal mean ranks, whose variance is estimated within each set.

    For two sets it is Brunner and Munzel's test (Biom J 2000;42:17). NaN where that variance is
    unknown: a set has one value, or does not overlap the others.
    """
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return np.nan
    shares, ordered = sizes / sizes.sum(), [np.sort(sample) for sample in samples]
    effects, covariances = [], []
    for own, sample in enumerate(ordered):
        # Sets x values: the share of each set that lies below each value, with ties as halves.
        below = np.array(
            [sum(each.searchsorted(sample, side) for side in ("left", "right")) for each in ordered]
        ) / (2 * sizes[:, None])
        effects.append(np.mean(shares @ below) - 0.5)
        influence = -shares[own] * below
        influence[own] += shares @ below
        covariances.append(np.cov(influence) / sizes[own])
    # The effects' weighted mean is 0, so their covariance lacks one dimension.
    total = np.sum(covariances, axis=0)
    if np.linalg.matrix_rank(total, tol=1e-15) < len(samples) - 1:
        return np.nan
    inverse = np.linalg.pinv(total, 1e-10)
    parts = [inverse @ covariance for covariance in covariances]
    doubts = [(np.trace(part @ part) + np.trace(part) ** 2) / 2 for part in parts]  # Johansen, 1980
    return _welch_p(effects @ inverse @ effects, len(samples), np.sum(doubts / (sizes - 1)))


def compare_counts(table: NDArray) -> tuple[Test | None, float]:
    """Pearson's test, or Fisher's where over a fifth of the expected counts are below 5.

    Beyond 2 x 2, Fisher's p is estimated from random tables, with a fixed seed.
    """
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return None, np.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    if np.mean(expected < 5) <= 0.2 and expected.min() >= 1:
        df = (table.shape[0] - 1) * (table.shape[1] - 1)
        chi_square = np.sum((table - expected) ** 2 / expected)
        return "chi_square", float(scipy.special.chdtrc(df, chi_square))
    if table.shape == (2, 2):
        return "fisher", float(scipy.stats.fisher_exact(table).pvalue)
    rng = np.random.default_rng(0)
    method = scipy.stats.MonteCarloMethod(n_resamples=_FISHER_DRAWS, rng=rng)
    return "fisher", float(scipy.stats.fisher_exact(table, method=method).pvalue)


def compare_hazards(
    values: Floats, time: Floats, event: Flags, *, levels: bool, ranks: bool
) -> tuple[Test | None, float]:
    """Whether a characteristic is tied to the event's hazard, allowing for follow-up.

    Levels get the log-rank test. A number, or with `ranks` its rank, gets the score test of a Cox
    model, which is that test's counterpart. Patients without a value are left out.
    """
    known = ~np.isnan(values)
    values, time, event = values[known], time[known], event[known]
    if not event.any() or np.ptp(values) == 0:
        return None, np.nan
    if levels:
        return "log_rank", log_rank(time, event, np.unique(values, return_inverse=True)[1]).p
    term = midranks(values) if ranks else values
    term = (term - term.mean()) / term.std()
    problem = CoxProblem(term[:, None], stratified(time, event))
    return "cox_score", ChiSquare.of(*problem.derivatives(np.zeros(1))).p


def smd_of_numbers(means: Sequence[float], sds: Sequence[float]) -> float:
    """The unsigned standardised difference of two means. Infinite for two unequal constants."""
    gap, spread = abs(means[0] - means[1]), math.hypot(*sds) / math.sqrt(2)
    if spread == 0:
        return np.inf if gap else 0.0
    return float(gap / spread)


def smd_of_counts(first: Sequence[float], second: Sequence[float]) -> float:
    """Yang and Dalton's standardised difference. Infinite if the two share no level."""
    counts = np.array([first, second], dtype=np.float64)
    if not counts.any(axis=1).all():
        return np.nan
    a, b = (counts / counts.sum(axis=1, keepdims=True))[:, counts.any(axis=0)]
    # Their covariance matrix is a diagonal less two outer products, which gives this closed form.
    chi = np.sum((a - b) ** 2 / (a + b)) / 2
    return float(2 * np.sqrt(chi / (1 - chi))) if chi < 1 - 1e-12 else np.inf
