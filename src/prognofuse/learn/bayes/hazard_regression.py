"""Cox regression averaged over how much each term matters, and over how effects drift in time."""

from typing import NamedTuple

import numpy as np

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.columns import Columns
from prognofuse.learn.bayes.terms import MOST_PAIRED, Block, Terms, all_terms, sparse_prior
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.survival.periods import Periods
from prognofuse.predictor.nodes import Linear, Link, Node, chain

_PRIOR_SCALE = 0.7  # The priors are written in log odds, and log hazard ratios are smaller.
_MOST_DRIFTING = 50
_MOST_PRODUCT_CELLS = 2**22
_SWEEPS_BETWEEN_EXPANSIONS = 4
_LARGEST_MOVE = 0.5  # Far from the mode, a quadratic overshoots.


class Member(NamedTuple):
    """A node that reads evened-out columns, and what it gives each training row when held out."""

    node: Node
    held_out: Floats


class Patients(NamedTuple):
    """Each row's group, and how much of an independent patient the row is worth."""

    units: Integers
    worth: Floats


def steady_terms(data: Columns) -> Terms:
    """The terms that act alike at all times. A vast cohort has fewer products, to save memory."""
    affordable = int(np.sqrt(2 * _MOST_PRODUCT_CELLS / len(data.values)))
    return all_terms(data, min(MOST_PAIRED, affordable))


def drifting_terms(data: Columns) -> Terms:
    """The leading columns, a few of whose effects may grow or fade."""
    columns = data.leading[:_MOST_DRIFTING]
    block = Block(columns, None, sparse_prior(0.15, 0.35, 3 * len(columns)))
    return Terms.of(data.values, Link(link="identity"), [block] if len(columns) else [])


def fit_steady(terms: Terms, whole: Periods, patients: Patients, sweeps: int) -> Member:
    """The proportional part of the log hazard ratio. `whole` is follow-up as one period."""
    return _sample(terms, _Likelihood(whole, 0.0, np.ones(1), patients.worth), patients, sweeps)


def fit_drift(
    terms: Terms, periods: Periods, steady: Member, patients: Patients, sweeps: int
) -> Member:
    """What the log hazard ratio gains with each unit of `periods.clock`.

    The clock has mean 0 over the events, so this is nearly orthogonal to the steady part, and
    can be fitted after it (Grambsch and Therneau, Biometrika 1994;81:515).
    """
    likelihood = _Likelihood(periods, steady.held_out, periods.clock, patients.worth)
    return _sample(terms, likelihood, patients, sweeps)


class _Quadratic(NamedTuple):
    """Each row's log likelihood, to second order in its score about `at`."""

    at: Floats
    slope: Floats
    curvature: Floats

    def slope_at(self, score: Floats) -> Floats:
        return self.slope - self.curvature * (score - self.at)

    def loss_at(self, score: Floats) -> Floats:
        gap = score - self.at
        return gap * (self.curvature * gap / 2 - self.slope)


class _Likelihood(NamedTuple):
    """That of a score, where a log hazard ratio is `offset + score * loading[period]`."""

    periods: Periods
    offset: Floats | float
    loading: Floats
    worth: Floats

    def expand(self, at: Floats) -> _Quadratic:
        expected = self.periods.expected(self.offset + np.outer(at, self.loading))
        slope = (self.periods.observed - expected) @ self.loading
        return _Quadratic(at, self.worth * slope, self.worth * (expected @ self.loading**2))


def _sample(terms: Terms, likelihood: _Likelihood, patients: Patients, sweeps: int) -> Member:
    """Gibbs sampling under a Laplace approximation, which follows the draws' running mean.

    Held-out scores weight each draw by 1 over its likelihood for the row's group (Gelfand, Dey
    and Chang, 1992). They leave out the constant term, which the baseline hazard absorbs.
    """
    design, units = terms.design, patients.units
    bounds, dense, _, prior_odds = priors = terms.priors(_PRIOR_SCALE**2)
    beta, means, posterior = np.zeros((3, len(design)))
    scales, odds = np.zeros(len(dense)), prior_odds.copy()
    score, mean_score, held_out, total_importance = np.zeros((4, len(units)))
    burn_in = sweeps // 4

    for sweep in range(sweeps):
        if sweep < burn_in or sweep % _SWEEPS_BETWEEN_EXPANSIONS == 0:
            quadratic = likelihood.expand(mean_score)
            weight = quadratic.curvature.astype(np.float32)
        residual, tally = quadratic.slope_at(score).astype(np.float32), prior_odds.copy()
        gibbs.sweep_terms(design, weight, residual, priors, (beta, means, scales, odds, tally))
        gibbs.draw_odds(tally, odds)
        drawn = beta.astype(np.float32)
        drawn[1:] *= np.repeat(np.where(dense, scales, 1), np.diff(bounds))
        score = drawn @ design

        memory = 2 + max(0, sweep - burn_in) / 2
        move = np.clip((score - mean_score) / memory, -_LARGEST_MOVE, _LARGEST_MOVE)
        mean_score = mean_score + move
        if sweep >= burn_in:
            group_loss = np.bincount(units, quadratic.loss_at(score))
            importance = np.exp(np.clip(group_loss, -300, 300))[units]
            held_out += importance * (score - beta[0])
            total_importance += importance
            posterior[1:] += means[1:] / (sweeps - burn_in)

    weights, intercept = terms.coefficients(posterior[None])
    node = chain(terms.expand, Linear(weights=weights, intercept=intercept))
    return Member(node, (held_out / total_importance)[:, None])
