"""A logistic regression's held-out risks, without fitting it again for each fold."""

from collections.abc import Sequence

import numpy as np

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.measure.logistic import (
    LogisticProblem,
    Solution,
    invert_positive,
    risks_of,
    solve_positive,
)


class InnerFolds:
    """Approximate the fit without each fold by one Newton step from the fit on all rows.

    Dense steps are solved for the coefficients or for a fold's log odds, whichever are fewer.
    `observed` and the risks have the rows of one fold after another.
    """

    def __init__(self, problem: LogisticProblem, tests: Sequence[Integers]) -> None:
        self.problem, self.tests, self.rows = problem, tests, np.concatenate(tests)
        self.observed = problem.observed[:, self.rows]
        sizes = np.array([len(rows) for rows in tests])
        is_dense = isinstance(problem.design, np.ndarray)
        self._in_log_odds = is_dense and sizes.max() < len(problem.design)
        if self._in_log_odds:
            self._is_row = np.arange(sizes.max()) < sizes[:, None]
            self._designs = self._by_fold(problem.design)
        else:
            self._folds = [problem.take(rows) for rows in tests]

    def held_out_risks(self, solution: Solution) -> Floats:
        """Of each class after the first."""
        steps = self._steps_in_log_odds if self._in_log_odds else self._steps_in_coefficients
        log_odds = (solution.coefficients @ self.problem.design)[:, self.rows]
        return risks_of(log_odds + steps(solution))[0]

    def _steps_in_coefficients(self, solution: Solution) -> Floats:
        """The Hessian is of the risks before the last step, so a fold's share comes off exactly."""
        changes = []
        for rows, fold in zip(self.tests, self._folds, strict=True):
            hessian = solution.hessian - fold.hessian(solution.hessian_risks[:, rows])
            step = solve_positive(hessian, fold.gradient(solution.risks[:, rows]))
            changes.append(step.reshape(len(fold.observed), -1) @ fold.design)
        return np.hstack(changes)

    def _steps_in_log_odds(self, solution: Solution) -> Floats:
        """Z (H - Z'WZ)^-1 Z'r is (I - GW)^-1 Gr, where G is Z H^-1 Z' (Woodbury's identity)."""
        (n_folds, n_terms, n_rows), n_scores = self._designs.shape, len(solution.risks)
        size, Z = n_scores * n_rows, self._designs.mT
        inverse = invert_positive(solution.hessian).reshape(n_scores, n_terms, -1)
        half = Z.reshape(-1, n_terms) @ inverse  # scores x (folds, rows) x (scores, terms)
        half = half.reshape(n_scores, n_folds, -1, n_terms).swapaxes(0, 1)
        G = (half.reshape(n_folds, -1, n_terms) @ self._designs).reshape(n_folds, size, size)

        # W couples only the classes of one row, as diag(p) - pp'.
        risks = self._by_fold(solution.hessian_risks)[:, None]
        weighted = G.reshape(n_folds, size, n_scores, n_rows) * risks
        GW = (weighted - weighted.sum(axis=2, keepdims=True) * risks).reshape(G.shape)
        residuals = self._by_fold(solution.risks - self.problem.observed).reshape(n_folds, size, 1)
        steps = np.linalg.solve(np.eye(size) - GW, G @ residuals)
        return steps.reshape(n_folds, n_scores, n_rows).swapaxes(0, 1)[:, self._is_row]

    def _by_fold(self, values: Floats) -> Floats:
        """From values x rows to folds x values x rows. Zeros fill out the smaller folds."""
        padded = np.zeros((*self._is_row.shape, len(values)))
        padded[self._is_row] = values.T[self.rows]
        return padded.mT
