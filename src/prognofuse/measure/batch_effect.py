"""How much of a feature's variation lies between batches, such as scanners."""

import numpy as np

from prognofuse.measure.ranks import midranks
from prognofuse.measure.statistic import Codes, Floats


def share_between_batches(X: Floats, batches: Codes) -> Floats:
    """For each column, the share of its ranks' variance that the batch explains beyond chance.

    It is Kelley's epsilon squared (Proc Natl Acad Sci 1935;21:554), whose mean is 0 if the
    batches do not differ. NaN where the values lie in one batch, or do not vary.
    """
    ranks = midranks(X)
    known = ~np.isnan(ranks)
    n = known.sum(axis=0)
    centred = np.where(known, ranks - (n + 1) / 2, 0)
    members = (np.unique(batches)[:, None] == batches).astype(np.float64)
    sizes = members @ known
    n_batches = np.count_nonzero(sizes, axis=0)
    total = (centred**2).sum(axis=0)
    between = ((members @ centred) ** 2 / np.maximum(sizes, 1)).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = 1 - (total - between) / (n - n_batches) / (total / (n - 1))
    return np.where((n_batches > 1) & (n > n_batches) & (total > 0), shares, np.nan)
