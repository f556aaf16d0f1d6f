"""LASSO fits to several subsets of the same rows, which walk down the penalties together."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.lasso.losses import Loss

_MOST_STEPS, _MOST_HALVINGS = 200, 20


class LassoFits:
    """Each fit minimises its rows' mean loss plus the penalty times `sum(abs(coefficients))`.

    That is glmnet's objective. The intercept is not penalised, and columns are not rescaled.
    Fitting side by side lets one matrix product find the slopes of all fits.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
    loss : Loss
    used : array-like of shape (n_fits, n_rows), optional
        Marks the rows of each fit. By default there is one fit, to all rows.
    tolerance : float, default=1e-6
        How far a slope may be from its optimum, as a share of the penalty.

    Attributes
    ----------
    coefficients : ndarray of shape (n_fits, n_columns)
    predictors : ndarray of shape (n_fits, n_rows)
        Each fit's linear predictor, also for the rows that it did not use.
    largest_penalty : float
        The least penalty at which no fit keeps a column.
    """

    def __init__(
        self, X: Floats, loss: Loss, used: ArrayLike | None = None, tolerance: float = 1e-6
    ) -> None:
        self.columns, self.loss, self.tolerance = np.ascontiguousarray(X.T), loss, tolerance
        self.used = np.ones((1, len(X))) if used is None else np.array(used, dtype=np.float64)
        self.sizes = self.used.sum(axis=1)
        self.coefficients = np.zeros((len(self.used), X.shape[1]))
        self.predictors = np.zeros(self.used.shape)
        for _ in range(12):  # Newton's method for the intercept alone.
            residuals, weights = loss.derivatives(self.predictors, self.used)
            self.predictors += (residuals.sum(axis=1) / (weights.sum(axis=1) + 1e-300))[:, None]
        self.residuals, self.weights = map(np.array, loss.derivatives(self.predictors, self.used))
        self.slopes = self.residuals @ X
        self.losses = loss.value(self.predictors, self.used)
        self.largest_penalty = float(np.max(np.abs(self.slopes) / self.sizes[:, None]))

    def solve(self, penalty: float, wanted: NDArray[np.bool_] | None = None) -> None:
        """Move the `wanted` fits, by default all, from where they are to this penalty."""
        from prognofuse.learn.lasso.descent import largest_violations  # Only a fit needs numba.

        fits = np.arange(len(self.used)) if wanted is None else np.flatnonzero(wanted)
        for _ in range(_MOST_STEPS):
            penalties = penalty * self.sizes[fits]
            violations = largest_violations(self.slopes[fits], self.coefficients[fits], penalties)
            fits = fits[violations > self.tolerance * penalties]
            if len(fits) == 0:
                return
            self._step(fits, penalty * self.sizes[fits])

    def path(self, penalties: ArrayLike) -> Floats:
        """The first fit's coefficients at each of these falling penalties."""
        found = []
        for penalty in np.asarray(penalties, dtype=np.float64):
            self.solve(penalty)
            found.append(self.coefficients[0].copy())
        return np.array(found)

    def _step(self, fits: Integers, penalties: Floats) -> None:
        """One proximal Newton step, halved until it does no harm."""
        from prognofuse.learn.lasso.descent import newton_step

        before, earlier, used = self.coefficients[fits], self.predictors[fits], self.used[fits]
        coefficients, predictors = before.copy(), earlier.copy()
        for k, (fit, penalty) in enumerate(zip(fits, penalties, strict=True)):
            derivatives = self.residuals[fit], self.weights[fit], self.slopes[fit]
            precision = 0.1 * self.tolerance * penalty
            newton_step(
                self.columns, *derivatives, penalty, precision, coefficients[k], predictors[k]
            )

        ceiling = (self.losses[fits] + penalties * np.abs(before).sum(axis=1)) * (1 + 1e-10)
        for halvings_left in reversed(range(_MOST_HALVINGS)):
            losses = self.loss.value(predictors, used)
            worse = ~(losses + penalties * np.abs(coefficients).sum(axis=1) <= ceiling)
            if not (worse.any() and halvings_left):
                break
            coefficients[worse] = (coefficients[worse] + before[worse]) / 2
            predictors[worse] = (predictors[worse] + earlier[worse]) / 2

        self.coefficients[fits], self.predictors[fits] = coefficients, predictors
        self.losses[fits] = losses
        self.residuals[fits], self.weights[fits] = self.loss.derivatives(predictors, used)
        self.slopes[fits] = self.residuals[fits] @ self.columns.T
