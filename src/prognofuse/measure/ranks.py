"""Ranks and the test of them. They spare most studies `scipy.stats`, which is slow to load."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from prognofuse.measure.statistic import Floats


def midranks(values: Floats) -> Floats:
    """Ranks from 1, of a vector or within each column. Ties share their mean; NaN stays."""
    return pd.DataFrame(values).rank().to_numpy(copy=True).reshape(values.shape)


def rank_sum_p(samples: Sequence[Floats]) -> float:
    """Kruskal and Wallis's test (J Am Stat Assoc 1952;47:583), allowing for ties.

    For two sets it is Mann and Whitney's, and has the correction for continuity.
    """
    ranks = midranks(np.concatenate(samples))
    sizes = np.array([len(sample) for sample in samples])
    excess = np.abs(np.add.reduceat(ranks - ranks.mean(), np.cumsum(sizes) - sizes))
    if len(samples) == 2:
        excess = np.maximum(excess - 0.5, 0)
    chi_square = np.sum(excess**2 / sizes) / ranks.var(ddof=1)
    return float(scipy.special.chdtrc(len(samples) - 1, chi_square))
