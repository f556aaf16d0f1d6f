"""How much of a model's ranking of patients is the accident of its training rows."""

from collections.abc import Sequence

import numpy as np

from prognofuse.measure.ranks import midranks
from prognofuse.measure.statistic import Codes, Floats

_PROBE_ROWS = 200


def probe_rows(train: Codes, test: Codes) -> Codes:
    """A sample of rows that is the same for every fold of one cross-validation."""
    return np.random.default_rng(0).permutation(np.union1d(train, test))[:_PROBE_ROWS]


def instability(probes: Sequence[Floats]) -> float:
    """The jackknife variance of a patient's rank, as a share of the variance between patients.

    `probes` are the folds' models' predictions for the same rows, as rows x outputs. Each
    model leaves out one fold, so the share is `folds - 1` times one minus their mean Spearman
    correlation. It is about 1 for a model of noise, and is capped there. The least stable output
    counts, and one that does not vary agrees with nothing.
    """
    n_folds, n_rows = len(probes), min(map(len, probes))
    if n_folds < 2 or n_rows < 2:
        return 1.0
    ranks = np.array([midranks(probe) for probe in probes]) - (n_rows + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)
    products = ranks.sum(axis=0) ** 2 - np.sum(ranks**2, axis=0)  # Of all pairs of models.
    correlation = products.sum(axis=0).min() / (n_folds * (n_folds - 1))
    return float(np.fmin((n_folds - 1) * np.maximum(1 - correlation, 0), 1))
