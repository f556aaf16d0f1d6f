"""Ridge regression that gives a wide view's minor components more room than the usual one does.

The usual prior lets a component's effect on the outcome have a variance in proportion to its own.
Among radiomic features the first few components, which mostly follow size, then take nearly all.
Here it is in proportion to the root of its own: a generalised ridge (Hoerl and Kennard,
Technometrics 1970;12:55). It is solved over patients, as a Gaussian process.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from prognofuse.learn.bayes.wide_views.shares import Shares
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes import Linear

_PENALTIES = (2, 4, 8, 16, 32)  # The variance of the noise, over that which the columns explain.
_INTERCEPT_VARIANCE = 100.0


class _ViewPrior(NamedTuple):
    """A view's covariance between patients, `kernel`, whose diagonal has a mean of 1.

    `kernel` is `gram @ reweigh`, where `gram` is `(X * shares) @ X.T`.
    """

    kernel: Floats
    reweigh: Floats

    @classmethod
    def of(cls, X: Floats, shares: Floats, is_wide: bool) -> Self:
        scaled = X * np.sqrt(shares)
        gram = scaled @ scaled.T
        if not is_wide:
            scale = len(X) / max(np.trace(gram), 1e-12)
            return cls(scale * gram, scale * np.eye(len(X)))
        variances, vectors = np.linalg.eigh(gram)
        kept = variances > 1e-10 * variances[-1]
        variances, vectors = variances[kept], vectors[:, kept]
        flattened = np.sqrt(variances) * len(X) / np.sqrt(variances).sum()
        return cls(vectors * flattened @ vectors.T, vectors * (flattened / variances) @ vectors.T)


def fit_flattened_ridge(
    values: Floats, shares: Shares, y: Integers, units: Integers, counts: Floats
) -> tuple[Linear, Floats]:
    """A node that gives each class's log odds up to a shift, and those of held-out units.

    The classes' indicators are fitted by least squares, as in discriminant analysis. A class's
    fitted excess over its share, divided by that share, is the first-order change in its log risk.
    """
    priors = [
        _ViewPrior.of(values[:, view], own, is_wide)
        for view, own, is_wide in zip(shares.views, shares.of_columns, shares.is_wide, strict=True)
    ]
    kernel = np.mean([prior.kernel for prior in priors], axis=0) + _INTERCEPT_VARIANCE
    class_shares = np.bincount(y, counts) / counts.sum()
    excess = np.eye(len(class_shares))[y] / class_shares - 1
    duals, held_out = _average_over_penalties(kernel, excess, class_shares, units, counts)

    weights = np.zeros((values.shape[1], len(class_shares)))
    for view, own, prior in zip(shares.views, shares.of_columns, priors, strict=True):
        weights[view] += own[:, None] * (values[:, view].T @ (prior.reweigh @ duals)) / len(priors)
    return Linear(weights=weights, intercept=_INTERCEPT_VARIANCE * duals.sum(axis=0)), held_out


def _average_over_penalties(
    kernel: Floats, targets: Floats, class_shares: Floats, units: Integers, counts: Floats
) -> tuple[Floats, Floats]:
    """Dual coefficients and held-out fits, with penalties weighted by held-out likelihood.

    Leaving out a unit is exact (Rasmussen and Williams, Gaussian Processes for Machine Learning,
    2006, section 5.4.2, with a block of rows in place of one).
    """
    same_unit = units[:, None] == units
    duals, errors = [], []
    for penalty in _PENALTIES:
        precision = np.linalg.inv(kernel + np.diag(penalty / counts))
        duals.append(precision @ targets)
        errors.append(np.linalg.solve(precision * same_unit, duals[-1]))
    squared_errors = np.square(errors) @ class_shares @ counts
    n_values = counts.sum() * (len(class_shares) - 1)
    weights = softmax(-n_values / 2 * np.log(squared_errors))
    return np.tensordot(weights, duals, 1), targets - np.tensordot(weights, errors, 1)
