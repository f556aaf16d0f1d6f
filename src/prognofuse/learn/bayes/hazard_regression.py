"""Cox regression averaged over how much each term matters, and over how effects drift in time."""

from typing import NamedTuple

import numpy as np

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.columns import Columns
from prognofuse.learn.bayes.terms import Block, Terms, sparse_prior
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.survival.periods import Periods
from prognofuse.predictor.nodes import Linear, Link, Node, chain

_SWEEPS_BETWEEN_CENTRES = 4
_MOST_DRIFTING = 50
SCALE = 0.7
DRIFT = (0.1, 0.25, 3)


class Member(NamedTuple):
    """A node that reads evened-out columns, and what it gives each training row when held out."""

    node: Node
    held_out: Floats


class Patients(NamedTuple):
    """Each row's group, and how much of an independent patient the row is worth."""

    units: Integers
    counts: Floats


def drift_terms(data: Columns) -> Terms:
    columns = data.leading[:_MOST_DRIFTING]
    blocks = (
        [Block(columns, None, sparse_prior(*DRIFT[:2], DRIFT[2] * len(columns)))]
        if len(columns)
        else []
    )
    return Terms.of(data.values, Link(link="identity"), blocks)


def fit_score(
    terms: Terms,
    periods: Periods,
    patients: Patients,
    sweeps: int,
    *,
    offset: Floats | float = 0.0,
    loading: Floats,
    scale: float = 1.0,
) -> Member:
    """Sample a score, where the log hazard ratio is `offset + score * loading[period]`."""
    design, (units, counts) = terms.design, patients
    bounds, dense, _, prior_odds = priors = terms.priors(scale**2)
    beta, means, posterior = np.zeros((3, len(design)))
    scales, odds = np.zeros(len(dense)), prior_odds.copy()
    score, centre, held_out, total_importance = np.zeros((4, len(units)))
    burn_in = sweeps // 4

    for sweep in range(sweeps):
        if sweep < burn_in or sweep % _SWEEPS_BETWEEN_CENTRES == 0:
            expected = periods.expected(offset + centre[:, None] * loading)
            slope = counts * ((periods.observed - expected) @ loading)
            curvature = counts * (expected @ loading**2)
            weight, anchor = curvature.astype(np.float32), centre.copy()
        residual = (slope - curvature * (score - anchor)).astype(np.float32)
        tally = prior_odds.copy()
        gibbs.sweep_terms(design, weight, residual, priors, (beta, means, scales, odds, tally))
        gibbs.draw_odds(tally, odds)
        drawn = beta * np.append(1, np.repeat(np.where(dense, scales, 1), np.diff(bounds)))
        score = (drawn.astype(np.float32) @ design).astype(np.float64)
        centre += np.clip((score - centre) / (4 + max(0, sweep - burn_in) / 2), -0.5, 0.5)
        if sweep >= burn_in:
            gap = score - anchor
            loss = np.bincount(units, gap * (curvature * gap / 2 - slope))
            importance = np.exp(np.clip(loss, -300, 300))[units]
            held_out += importance * (score - beta[0])
            total_importance += importance
            posterior += means / (sweeps - burn_in)

    posterior[0] = 0
    weights, intercept = terms.coefficients(posterior[None])
    node = chain(terms.expand, Linear(weights=weights, intercept=intercept))
    return Member(node, (held_out / total_importance)[:, None])
