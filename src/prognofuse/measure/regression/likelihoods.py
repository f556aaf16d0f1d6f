"""The likelihoods of logistic and Cox regression, in one form, for one solver and one inference."""

from typing import Protocol

import numpy as np

from prognofuse.measure.logistic import LogisticProblem
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival.cox import CoxProblem, RiskSets


class Likelihood(Protocol):
    """A log likelihood of a flat vector of coefficients."""

    size: int  # of that vector
    slopes: Codes  # equations x the design's columns: where each coefficient lies in it
    n_observations: int  # rows, or for a partial likelihood events
    is_pseudo: bool  # if so, the inverse information is not the coefficients' covariance

    def value(self, coefficients: Floats) -> float: ...

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""

    def row_scores(self, coefficients: Floats) -> Floats:
        """Rows x coefficients: what each row adds to the score."""

    def information_roots(self, coefficients: Floats) -> Floats:
        """Rows x any x coefficients: vectors whose outer products are a row's information."""

    def firth_score(self, coefficients: Floats, covariance: Floats) -> Floats:
        """The gradient of half the log determinant of the information, given its inverse."""

    def reach(self, step: Floats) -> float:
        """The most by which a step moves the log odds or the log hazard ratio of any contrast."""


class LogisticLikelihood:
    """Each class after the first has an intercept and slopes, for its odds against the first."""

    is_pseudo = False

    def __init__(self, X: Floats, classes: Codes) -> None:
        self.design = np.vstack([np.ones(len(X)), X.T])
        self.observed = classes == np.arange(1, classes.max() + 1)[:, None]
        self.problem = LogisticProblem(self.design, self.observed, np.ones(len(X)))
        self.shape = len(self.observed), len(self.design)
        self.size, self.n_observations = self.shape[0] * self.shape[1], len(X)
        self.slopes = np.arange(self.size).reshape(self.shape)[:, 1:]
        self._last: tuple[bytes, tuple[Floats, float]] | None = None

    def value(self, coefficients: Floats) -> float:
        return -self._risks_and_loss(coefficients)[1]

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        risks = self._risks(coefficients)
        return -self.problem.gradient(risks), self.problem.hessian(risks)

    def row_scores(self, coefficients: Floats) -> Floats:
        residuals = self.observed - self._risks(coefficients)
        return (residuals[:, None] * self.design).reshape(self.size, -1).T

    def information_roots(self, coefficients: Floats) -> Floats:
        # For each class that a row could have, its chance and the residuals that it would give.
        risks = self._risks(coefficients)
        chances = np.vstack([np.maximum(1 - risks.sum(axis=0), 0), risks])
        residuals = np.eye(len(chances))[:, 1:, None] - risks
        roots = np.einsum("cn,ckn,jn->nckj", np.sqrt(chances), residuals, self.design)
        return roots.reshape(self.n_observations, len(chances), self.size)

    def firth_score(self, coefficients: Floats, covariance: Floats) -> Floats:
        # The information's derivative is the outcome's third central moment (Firth, Biometrika
        # 1993;80:27; for several classes, Bull, Mak and Greenwood, CSDA 2002;39:57).
        risks = self._risks(coefficients)
        blocks = covariance.reshape(*self.shape, *self.shape).transpose(0, 2, 1, 3)
        variances = (blocks @ self.design * self.design).sum(axis=2)  # of each row's log odds
        # With risks p and variances V, the moment of class k is p_k (u_k - p'u), where
        # u = diag(V) - 2 V p.
        u = variances.diagonal().T - 2 * (variances * risks).sum(axis=1)
        moments = risks * (u - (risks * u).sum(axis=0))
        return (moments @ self.design.T).ravel() / 2

    def reach(self, step: Floats) -> float:
        moves = step.reshape(self.shape) @ self.design
        return float(np.max(moves.max(axis=0, initial=0) - moves.min(axis=0, initial=0)))

    def _risks(self, coefficients: Floats) -> Floats:
        return self._risks_and_loss(coefficients)[0]

    def _risks_and_loss(self, coefficients: Floats) -> tuple[Floats, float]:
        """The last are kept, since a solver asks for several things at one point."""
        if self._last is None or self._last[0] != coefficients.tobytes():
            found = self.problem.risks_and_loss(coefficients.reshape(self.shape))
            self._last = coefficients.tobytes(), found
        return self._last[1]


class CoxLikelihood:
    """The partial likelihood over some risk sets."""

    is_pseudo = False

    def __init__(self, X: Floats, sets: RiskSets) -> None:
        self.sets, self.problem = sets, CoxProblem(X, [sets])
        (self.design,) = self.problem.designs
        self.size, self.n_observations = X.shape[1], len(sets.events)
        self.slopes = np.arange(self.size)[None]

    def value(self, coefficients: Floats) -> float:
        return self.problem.log_likelihood(coefficients)

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        return self.problem.derivatives(coefficients)

    def row_scores(self, coefficients: Floats) -> Floats:
        return self.problem.score_residuals(coefficients)

    def information_roots(self, coefficients: Floats) -> Floats:
        # Roughly: a row's expected events, times its distance from its risk sets' mean of means.
        (weighted,) = self.problem.weighted(coefficients)
        expected = weighted.expected
        sums = np.array([weighted.shares(mean) for mean in weighted.means(self.design)])
        distances = self.design * expected - sums
        roots = np.zeros((len(expected), 1, self.size))
        spreads = np.sqrt(np.where(expected > 0, expected, np.inf))
        roots[self.sets.rows, 0] = (distances / spreads).T
        return roots

    def firth_score(self, coefficients: Floats, covariance: Floats) -> Floats:
        # Half the sum over risk sets of E[(x - m)' C (x - m) (x - m)], where m is the set's mean
        # and C the covariance (Heinze and Schemper, Biometrics 2001;57:114). The product is
        # expanded into sums over rows, so no array has three axes.
        design, (weighted,) = self.design, self.problem.weighted(coefficients)
        means = weighted.means(design)
        squares = np.sum(covariance @ design * design, axis=0)
        turned_means = covariance @ means
        turned_by_row = np.array([weighted.shares(mean) for mean in turned_means])
        by_row = weighted.expected * squares - 2 * np.sum(design * turned_by_row, axis=0)
        by_event = 2 * np.sum(means * turned_means, axis=0) - weighted.means(squares[None])[0]
        return (design @ by_row + means @ by_event) / 2

    def reach(self, step: Floats) -> float:
        return float(np.ptp(step @ self.design))
