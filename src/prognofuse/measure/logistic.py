"""Logistic regression for any number of classes, by Newton's method with step halving.

Coefficients have a row for each class after the first, which gives its log odds against the
first, and a column for each term. Rows of data run along the last axis of every array.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from prognofuse.measure.statistic import Codes, Flags, Floats

_MOST_STEPS = 60

Matrix = Any  # An array of NumPy, or a sparse one of SciPy.


def solve_least_squares(matrix: Floats, vector: Floats) -> Floats:
    """`pinv(matrix) @ vector` for a square matrix that may be singular, at a fifth of the cost."""
    return scipy.linalg.lapack.dgelss(matrix, vector, cond=1e-15)[1]


def solve_positive(matrix: Matrix, vector: Floats) -> Floats:
    """Solve a positive definite system. A sparse one would fill in, so it is not factorised."""
    if isinstance(matrix, np.ndarray):
        return scipy.linalg.lapack.dpotrs(_cholesky(matrix), vector)[0]
    from scipy.sparse.linalg import LinearOperator, cg

    diagonal = matrix.diagonal()
    jacobi = LinearOperator(matrix.shape, lambda residual: residual / diagonal, dtype=float)
    product = LinearOperator(matrix.shape, matrix.__matmul__, dtype=float)
    return cg(product, vector, rtol=1e-7, M=jacobi)[0]


def invert_positive(matrix: Floats) -> Floats:
    """By its Cholesky factor, at a third of the cost of `np.linalg.inv`."""
    upper = scipy.linalg.lapack.dpotri(_cholesky(matrix), overwrite_c=True)[0]
    inverse = upper.T + upper
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse


def _cholesky(matrix: Floats) -> Floats:
    """The upper factor. For small matrices, SciPy's wrappers take longer than LAPACK does."""
    factor, failure = scipy.linalg.lapack.dpotrf(matrix.T)  # In its order, nothing is shuffled.
    if failure:
        raise np.linalg.LinAlgError("a matrix is not positive definite")
    return factor


class Solution(NamedTuple):
    coefficients: Floats
    risks: Floats  # Of each class after the first.
    hessian: Matrix  # Of the penalised loss before the last step, one class after another.
    hessian_risks: Floats  # The risks before that step.
    converged: bool


class LogisticProblem(NamedTuple):
    design: Matrix  # terms x rows. If it is sparse, so are the Hessian and the penalty.
    observed: Flags  # classes after the first x rows
    weights: Floats
    offset: Floats | float = 0.0  # Added to the log odds.

    def solve(
        self, penalty: Matrix | None = None, start: Floats | None = None, stop_below: float = 0.0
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

        shape = len(self.observed), self.design.shape[0]
        coefficients = np.zeros(shape) if start is None else start
        risks, loss = evaluate(coefficients)
        for _ in range(_MOST_STEPS):
            gradient, hessian, earlier = self.gradient(risks), self.hessian(risks), risks
            if penalty is None:
                step = solve_least_squares(hessian, gradient)
            else:
                gradient += penalty @ coefficients.ravel()
                hessian += penalty
                step = solve_positive(hessian, gradient)
            decrement, step = step @ gradient, step.reshape(coefficients.shape)
            if np.abs(step).max() < 1e-9 * (1 + np.abs(coefficients).max()):
                return Solution(coefficients, risks, hessian, earlier, converged=True)
            while (trial := evaluate(coefficients - step))[1] > loss * (1 + 1e-12):
                step /= 2
            coefficients, (risks, loss) = coefficients - step, trial
            if decrement < stop_below:
                return Solution(coefficients, risks, hessian, earlier, converged=True)
        return Solution(coefficients, risks, hessian, earlier, converged=False)

    def take(self, rows: Codes) -> "LogisticProblem":
        offset = self.offset[..., rows] if isinstance(self.offset, np.ndarray) else self.offset
        return LogisticProblem(
            self.design[:, rows], self.observed[:, rows], self.weights[rows], offset
        )

    def risks_and_loss(self, coefficients: Floats) -> tuple[Floats, float]:
        """The risks of the classes after the first, and the weighted sum of the log losses."""
        log_odds = coefficients @ self.design + self.offset
        risks, log_total = risks_of(log_odds)
        return risks, self.weights @ (log_total - (self.observed * log_odds).sum(axis=0))

    def gradient(self, risks: Floats) -> Floats:
        """Of the log loss, by the flattened coefficients."""
        return ((self.weights * (risks - self.observed)) @ self.design.T).ravel()

    def hessian(self, risks: Floats) -> Matrix:
        blocks: list[list[Matrix]] = [[None] * len(risks) for _ in risks]
        for k, risk in enumerate(risks):
            scaled = self.design * np.sqrt(self.weights * risk * (1 - risk))
            blocks[k][k] = scaled @ scaled.T  # With its own transpose, it costs half.
            for j in range(k):
                covariance = -self.weights * risk * risks[j]
                blocks[k][j] = blocks[j][k] = (self.design * covariance) @ self.design.T
        return joined(blocks)


def risks_of(log_odds: Floats) -> tuple[Floats, Floats]:
    """The risks of the classes after the first, and the log of the sum of all classes' odds."""
    largest = log_odds.max(axis=0, initial=0)  # Taken off, so that nothing overflows.
    odds = np.exp(log_odds - largest)
    total = np.exp(-largest) + odds.sum(axis=0)
    return odds / total, np.log(total) + largest


def joined(blocks: list[list[Matrix]]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0][0]
    if isinstance(blocks[0][0], np.ndarray):
        return np.concatenate([np.concatenate(row, axis=1) for row in blocks])
    from scipy import sparse

    return sparse.block_array(blocks, format="csr")
