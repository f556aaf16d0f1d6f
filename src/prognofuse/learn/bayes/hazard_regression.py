"""Cox regression averaged over how much each term matters, and over how effects drift in time."""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from prognofuse.learn.bayes.chain import Chain, Rows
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


class Design(NamedTuple):
    """Terms, their centred values in the training rows, and the means that were taken off."""

    terms: Terms
    values: np.ndarray
    centre: Floats

    @classmethod
    def of(cls, terms: Terms, values: Floats) -> Self:
        return cls(terms, *terms.design(values))


def steady_terms(data: Columns) -> Design:
    """The terms that act alike at all times. A vast cohort has fewer products, to save memory."""
    affordable = int(np.sqrt(2 * _MOST_PRODUCT_CELLS / len(data.values)))
    return Design.of(all_terms(data, min(MOST_PAIRED, affordable)), data.values)


def drifting_terms(data: Columns) -> Design:
    """The leading columns, a few of whose effects may grow or fade."""
    columns = data.leading[:_MOST_DRIFTING]
    block = Block(columns, None, sparse_prior(0.15, 0.35, 3 * len(columns)))
    terms = Terms.of(data.values.shape[1], Link(link="identity"), [block] if len(columns) else [])
    return Design.of(terms, data.values)


def fit_steady(
    design: Design, whole: Periods, patients: Patients, sweeps: int, rng: Generator
) -> Member:
    """The proportional part of the log hazard ratio. `whole` is follow-up as one period."""
    return _sample(
        design, _Likelihood(whole, 0.0, np.ones(1), patients.worth), patients, sweeps, rng
    )


def fit_drift(
    design: Design,
    periods: Periods,
    steady: Member,
    patients: Patients,
    sweeps: int,
    rng: Generator,
) -> Member:
    """What the log hazard ratio gains with each unit of `periods.clock`.

    The clock has mean 0 over the events, so this is nearly orthogonal to the steady part, and
    can be fitted after it (Grambsch and Therneau, Biometrika 1994;81:515).
    """
    likelihood = _Likelihood(periods, steady.held_out, periods.clock, patients.worth)
    return _sample(design, likelihood, patients, sweeps, rng)


class _Quadratic(NamedTuple):
    """Each row's log likelihood, to second order in its score about `at`."""

    at: Floats
    slope: Floats
    curvature: Floats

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


def _sample(
    design: Design, likelihood: _Likelihood, patients: Patients, sweeps: int, rng: Generator
) -> Member:
    """Gibbs sampling under a Laplace approximation, which follows the draws' running mean.

    Held-out scores weight each draw by 1 over its likelihood for the row's group (Gelfand, Dey
    and Chang, 1992). They leave out the constant term, which the baseline hazard absorbs.
    """
    sampler, units = Chain(design.terms, 1, _PRIOR_SCALE**2, rng), patients.units
    rows = Rows(*np.zeros((4, len(units)), np.float32))
    mean_score, held_out, total_importance = np.zeros((3, len(units)))

    for sweep in sampler.run(sweeps):
        if sweep < 0 or sweep % _SWEEPS_BETWEEN_EXPANSIONS == 0:
            quadratic = likelihood.expand(mean_score)
            rows.weight[:] = quadratic.curvature
            rows.target[:] = quadratic.slope + quadratic.curvature * quadratic.at
        sampler.redraw(0, design.values, rows)
        score = rows.score.astype(np.float64)

        move = (score - mean_score) / (2 + max(0, sweep) / 2)
        mean_score = mean_score + move.clip(-_LARGEST_MOVE, _LARGEST_MOVE)
        if sweep >= 0:
            group_loss = np.bincount(units, quadratic.loss_at(score))
            importance = np.exp(group_loss.clip(-300, 300))[units]
            held_out += importance * (score - score.sum() / len(score))
            total_importance += importance

    posterior = sampler.mean()
    posterior[:, 0] = 0
    weights, intercept = design.terms.coefficients(posterior, design.centre)
    node = chain(design.terms.expand, Linear(weights=weights, intercept=intercept))
    return Member(node, (held_out / total_importance)[:, None])
