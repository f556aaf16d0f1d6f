"""Penalised logistic regression for any number of classes, by Newton's method.

Coefficients have a row per column of the design, whose first is the constant, and a column per
contrast between classes. With two classes that one column holds the log odds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, helmert

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.splits import Split
from prognofuse.predictor.linear import softmax

_FREE = 1e-6  # The constant's penalty: next to none.


def contrasts(n_classes: int) -> Floats:
    """Orthogonal contrasts by classes, so that a penalty treats all classes alike."""
    return -helmert(n_classes) / np.sqrt(2)


def log_loss(risks: Floats, y: Integers) -> float:
    """Summed negative log likelihood."""
    return float(-np.log(np.maximum(risks[np.arange(len(y)), y], 1e-300)).sum())


def principal_axes(X: Floats) -> tuple[Floats, Floats]:
    """Return `X @ axes` and the orthonormal axes that X spans, widest first.

    A ridge fit is the same on these as on X, and they are never more than the rows.
    """
    wide = X.shape[1] > len(X)
    variances, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(variances > 1e-10 * max(variances[-1], 1e-100))[::-1]
    axes = X.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if wide else vectors[:, kept]
    return X @ axes, axes


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    risks: Floats
    curvature: Floats  # Hessian of the penalised loss, one contrast after another.


class PenalisedLogistic:
    """One design and outcome, to be solved under any penalties."""

    def __init__(self, X: Floats, y: Integers) -> None:
        self.design = np.column_stack([np.ones(len(X)), X])
        self.y = y
        self.contrasts = contrasts(int(y.max()) + 1)
        self.observed = self.contrasts.T[y]

    def solve(self, penalties: Floats, start: Floats | None = None) -> Solution:
        """Minimise the log loss plus half of each column's penalty times its squared weights."""
        penalties = np.append(_FREE, penalties)[:, None]
        shape = (self.design.shape[1], len(self.contrasts))
        coefficients = np.zeros(shape) if start is None else start

        def evaluate(candidate: Floats) -> tuple[Floats, float]:
            risks = softmax(self.design @ candidate @ self.contrasts)
            return risks, log_loss(risks, self.y) + float((penalties * candidate**2).sum()) / 2

        risks, loss = evaluate(coefficients)
        for _ in range(100):
            gradient, curvature = self._derivatives(slice(None), risks)
            gradient += penalties * coefficients
            curvature[np.diag_indices_from(curvature)] += np.tile(penalties[:, 0], shape[1])
            step = _newton_step(curvature, gradient)
            gain = (step * gradient).sum()
            for _ in range(30):
                risks, new_loss = evaluate(coefficients - step)
                if new_loss <= loss + 1e-9:
                    break
                step /= 2
            coefficients, loss = coefficients - step, new_loss
            if gain < 1e-3:  # The step just taken leaves about the square of this.
                break
        return Solution(coefficients, risks, curvature)

    def held_out_risks(self, solution: Solution, splits: list[Split]) -> Floats:
        """Each fold's risks after one Newton step to the fit without that fold; else NaN."""
        risks = np.full(solution.risks.shape, np.nan)
        for _, rows in splits:
            gradient, curvature = self._derivatives(rows, solution.risks[rows])
            step = np.linalg.solve(solution.curvature - curvature, gradient.ravel("F"))
            without = solution.coefficients + step.reshape(gradient.shape, order="F")
            risks[rows] = softmax(self.design[rows] @ without @ self.contrasts)
        return risks

    def _derivatives(self, rows: Integers | slice, risks: Floats) -> tuple[Floats, Floats]:
        design, expected = self.design[rows], risks @ self.contrasts.T
        size, n_contrasts = design.shape[1], len(self.contrasts)
        curvature = np.empty((n_contrasts, size, n_contrasts, size))
        for a in range(n_contrasts):
            for b in range(a + 1):
                spread = risks @ (self.contrasts[a] * self.contrasts[b])
                spread -= expected[:, a] * expected[:, b]
                if a == b:  # A product with its own transpose costs half.
                    scaled = design * np.sqrt(np.maximum(spread, 0))[:, None]
                    curvature[a, :, a] = scaled.T @ scaled
                else:
                    curvature[a, :, b] = curvature[b, :, a] = design.T @ (design * spread[:, None])
        gradient = design.T @ (expected - self.observed[rows])
        return gradient, curvature.reshape(n_contrasts * size, -1)


def _newton_step(curvature: Floats, gradient: Floats) -> Floats:
    step = cho_solve(cho_factor(curvature, check_finite=False), gradient.ravel("F"))
    return step.reshape(gradient.shape, order="F")
