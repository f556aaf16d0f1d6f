"""How well single columns tell patients with an outcome from the rest."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def tabulate(values: Floats, y: NDArray[np.intp], n_classes: int) -> Floats:
    """Patients by a column's distinct values, in rising order, and class. Gaps are left out."""
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    counts = np.bincount(codes * n_classes + y[known], minlength=len(distinct) * n_classes)
    return counts.reshape(-1, n_classes).astype(np.float64)


def ordered_auc(events: Floats, others: Floats) -> float:
    """The AUC of ordered values, in the better direction, from the counts at each value."""
    pairs = events.sum() * others.sum()
    if not pairs:
        return 0.5
    auc = float(events @ (np.cumsum(others) - others / 2) / pairs)
    return max(auc, 1 - auc)


def log_chance(events: Floats, others: Floats) -> float:
    """The log probability that shuffled outcomes would be split as well as by the best cut."""
    n_events, n_others = events.sum(), others.sum()
    gaps = np.cumsum(events) / n_events - np.cumsum(others) / n_others
    cut = int(np.argmax(np.abs(gaps))) + 1
    a, b = events[:cut].sum(), others[:cut].sum()
    exactly = _log_choose(n_events, a) + _log_choose(n_others, b)
    exactly -= _log_choose(n_events + n_others, a + b)
    # Far out, a tail is below twice its first term. It has two ends, and any cut could have won.
    misplaced = min(a + n_others - b, b + n_events - a)
    return exactly + math.log(2 if misplaced == 0 else 4 * (len(events) - 1))


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
