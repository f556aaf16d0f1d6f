"""Comparing a baseline characteristic between sets of patients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from prognofuse.measure.statistic import Floats

Test = Literal["welch", "mann_whitney", "anova", "kruskal", "chi_square", "fisher"]

_FISHER_DRAWS = 9_999


def compare_numbers(samples: Sequence[Floats], *, ranks: bool) -> tuple[Test | None, float]:
    """The usual two-sided test and its p value. Sets without values are left out."""
    samples = [sample for sample in samples if len(sample)]
    if len(samples) < 2 or np.ptp(np.concatenate(samples)) == 0:
        return None, np.nan
    if ranks or any(np.ptp(sample) == 0 for sample in samples):
        if len(samples) == 2:
            return "mann_whitney", float(stats.mannwhitneyu(*samples, method="asymptotic").pvalue)
        return "kruskal", float(stats.kruskal(*samples).pvalue)
    if len(samples) == 2:
        return "welch", float(stats.ttest_ind(*samples, equal_var=False).pvalue)
    return "anova", float(stats.f_oneway(*samples).pvalue)


def compare_counts(table: NDArray) -> tuple[Test | None, float]:
    """Pearson's test, or Fisher's where over a fifth of the expected counts are below 5.

    Beyond 2 x 2, Fisher's p is estimated from random tables, with a fixed seed.
    """
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return None, np.nan
    expected = stats.contingency.expected_freq(table)
    if np.mean(expected < 5) <= 0.2 and expected.min() >= 1:
        return "chi_square", float(stats.chi2_contingency(table, correction=False).pvalue)
    if table.shape == (2, 2):
        return "fisher", float(stats.fisher_exact(table).pvalue)
    rng = np.random.default_rng(0)
    method = stats.MonteCarloMethod(n_resamples=_FISHER_DRAWS, rng=rng)
    return "fisher", float(stats.fisher_exact(table, method=method).pvalue)


def smd_of_numbers(means: Sequence[float], sds: Sequence[float]) -> float:
    """The unsigned standardised difference of two means. Infinite for two unequal constants."""
    gap, spread = abs(means[0] - means[1]), np.hypot(sds[0], sds[1]) / np.sqrt(2)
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
