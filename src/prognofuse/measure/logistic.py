"""Logistic regression for any number of classes, by Newton's method with step halving.

Coefficients have a row for each class after the first, which gives its log odds against the
first, and a column for each term. Rows of data run along the last axis of every array.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from prognofuse.measure.statistic import Flags, Floats

_MOST_STEPS = 60


def solve_least_squares(matrix: Floats, vector: Floats) -> Floats:
    """`pinv(matrix) @ vector` for a square matrix that may be singular, at a fifth of the cost."""
    return lapack.dgelss(matrix, vector, cond=1e-15)[1]


class Solution(NamedTuple):
    coefficients: Floats
    risks: Floats  # Of each class after the first.
    hessian: Floats  # Of the penalised loss before the last step, one class after another.
    converged: bool


class LogisticProblem(NamedTuple):
    design: Floats  # terms x rows
    observed: Flags  # classes after the first x rows
    weights: Floats
    offset: Floats | float = 0.0  # Added to the log odds.

    def solve(
        self, penalty: Floats | None = None, start: Floats | None = None, stop_below: float = 0.0
    ) -> Solution:
        """Minimise the log loss plus `b' penalty b / 2`, where b is the flattened coefficients.

        It stops early after a step whose squared Newton decrement is under `stop_below` (Boyd and
        Vandenberghe, Convex Optimization, section 9.5).
        """

        def evaluate(coefficients: Floats) -> tuple[Floats, float]:
            risks, loss = self.risks_and_loss(coefficients)
            if penalty is not None:
                loss += float(coefficients.ravel() @ penalty @ coefficients.ravel()) / 2
            return risks, loss

        coefficients = np.zeros((len(self.observed), len(self.design))) if start is None else start
        risks, loss = evaluate(coefficients)
        for _ in range(_MOST_STEPS):
            gradient, hessian = self.derivatives(risks)
            if penalty is None:
                step = solve_least_squares(hessian, gradient)
            else:
                gradient += penalty @ coefficients.ravel()
                hessian += penalty
                step = cho_solve(cho_factor(hessian, check_finite=False), gradient)
            decrement, step = step @ gradient, step.reshape(coefficients.shape)
            if np.abs(step).max() < 1e-9 * (1 + np.abs(coefficients).max()):
                return Solution(coefficients, risks, hessian, converged=True)
            while (trial := evaluate(coefficients - step))[1] > loss * (1 + 1e-12):
                step /= 2
            coefficients, (risks, loss) = coefficients - step, trial
            if decrement < stop_below:
                return Solution(coefficients, risks, hessian, converged=True)
        return Solution(coefficients, risks, hessian, converged=False)

    def risks_and_loss(self, coefficients: Floats) -> tuple[Floats, float]:
        """The risks of the classes after the first, and the weighted sum of the log losses."""
        log_odds = coefficients.dot(self.design) + self.offset
        largest = log_odds.max(axis=0, initial=0)  # Taken off, so that nothing overflows.
        odds = np.exp(log_odds - largest)
        total = np.exp(-largest) + odds.sum(axis=0)
        losses = np.log(total) + (largest - (self.observed * log_odds).sum(axis=0))
        return odds / total, self.weights @ losses

    def derivatives(self, risks: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of the log loss, by the flattened coefficients."""
        gradient = (self.weights * (risks - self.observed)) @ self.design.T
        hessian = np.empty((*gradient.shape, *gradient.shape))
        for k, risk in enumerate(risks):
            scaled = self.design * np.sqrt(self.weights * risk * (1 - risk))
            hessian[k, :, k] = scaled @ scaled.T  # A product with its own transpose costs half.
            for j in range(k):
                covariance = -self.weights * risk * risks[j]
                hessian[k, :, j] = hessian[j, :, k] = (self.design * covariance) @ self.design.T
        return gradient.ravel(), hessian.reshape(gradient.size, -1)
