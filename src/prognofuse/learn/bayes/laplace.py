"""Sample a logistic regression of many rows, in sweeps whose cost does not depend on the rows.

With many rows, the log likelihood is very nearly quadratic wherever the posterior lies. A quadratic
is that of a linear regression on the rows of its Hessian's Cholesky factor, which are no more than
the columns. The priors stay exact. Arrays of scores and risks have a row for each class.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import log_softmax, softmax

from prognofuse.learn.bayes.chain import Chain, Rows
from prognofuse.learn.bayes.terms import Terms
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.measure.statistic import scored_classes

_LEAST_ROWS, _LEAST_ROWS_PER_COLUMN = 5000, 10
_THINNING, _LEAST_THINNED = 8, 2000
_MOST_EXPANSIONS = 20
_LARGEST_FALL = 1.5  # Of a log risk. Where curvature fades, the next quadratic would overshoot.
_NEGLIGIBLE_GAIN = 0.25  # In the log likelihood of all rows together.
_LEAST_OWN_VARIANCE = 1e-5  # A column with less is a sum of others, to single precision.
_DRAWS = 16


class Posterior(NamedTuple):
    """Mean coefficients of the terms less `centre`, and scores by draw, class and row."""

    mean: Floats
    centre: Floats
    draws: np.ndarray


class _Cohort(NamedTuple):
    values: Floats
    y: Integers
    counts: Floats
    n_classes: int


def has_plenty_of_rows(terms: Terms, y: Integers) -> bool:
    return bool(len(y) >= max(_LEAST_ROWS, _LEAST_ROWS_PER_COLUMN * y.max() * terms.width))


def sample_quadratic(
    sampler: Chain, terms: Terms, values: Floats, y: Integers, counts: Floats, sweeps: int
) -> Posterior:
    """Expand the likelihood about the posterior's mean, and sample, until that mean settles."""
    return _settle(sampler, terms, _Cohort(values, y, counts, int(y.max()) + 1), sweeps)


def _settle(sampler: Chain, terms: Terms, cohort: _Cohort, sweeps: int) -> Posterior:
    """A fit to some of the rows is a start from which one expansion is usually enough."""
    values, y, counts, n_classes = cohort
    if len(y) >= _THINNING * _LEAST_THINNED:
        some = np.argsort(y, kind="stable")[::_THINNING]
        start = _settle(
            sampler, terms, _Cohort(values[some], y[some], counts[some], n_classes), sweeps
        )
        at = _scores(terms, cohort, start.mean[None], start.centre)[0].astype(np.float64)
    else:
        at = np.log(np.bincount(y, counts, n_classes) + 0.5)[:, None].repeat(len(y), axis=1)

    for _ in range(_MOST_EXPANSIONS):
        designs, response, centre = _pseudo_rows(terms, *_expand(terms, cohort, at))
        coefficients = _sample(sampler, designs, response, sweeps)
        draws = _scores(terms, cohort, coefficients, centre)
        move = draws.mean(axis=0, dtype=np.float64) - at
        if _gain_from_expanding_again(at, move, counts) < _NEGLIGIBLE_GAIN:
            break
        at = np.maximum(log_softmax(at + move, axis=0), log_softmax(at, axis=0) - _LARGEST_FALL)
    return Posterior(sampler.mean(), centre, draws)


def _times_hessian(risks: Floats, scores: Floats) -> Floats:
    """By how much each row's risks change with these changes in its scores, to first order."""
    return risks * (scores - (risks * scores).sum(axis=0))


def _expand(terms: Terms, cohort: _Cohort, at: Floats) -> tuple[Floats, Floats]:
    """The curvature of the quadratic about the scores `at`, and its slope at 0.

    Both are by scored class and expanded column, with a constant as the first column.
    """
    values, y, counts, n_classes = cohort
    risks, size = softmax(at, axis=0), 1 + terms.width
    observed = y == np.arange(n_classes)[:, None]
    targets = (counts * (observed - risks + _times_hessian(risks, at))).astype(np.float32)
    # The multinomial's Hessian is a sum over pairs of classes, each weighted by its two risks.
    pairs = list(combinations(range(n_classes), 2))
    grams, slope = np.zeros((len(pairs), size, size)), np.zeros((n_classes, size))
    for rows, expanded in terms.expanded(values):
        slope[:, 0] += targets[:, rows].sum(axis=1)
        slope[:, 1:] += targets[:, rows] @ expanded
        weighted = np.empty((len(expanded), size), np.float32)
        for gram, (first, second) in zip(grams, pairs, strict=True):
            weighted[:, 0] = np.sqrt(counts[rows] * risks[first, rows] * risks[second, rows])
            np.multiply(expanded, weighted[:, :1].copy(), out=weighted[:, 1:])
            gram += weighted.T @ weighted

    curvature = np.zeros((n_classes, size, n_classes, size))
    for gram, (first, second) in zip(grams, pairs, strict=True):
        curvature[first, :, first] += gram
        curvature[second, :, second] += gram
        curvature[first, :, second] = curvature[second, :, first] = -gram
    scored = slice(scored_classes(n_classes).start, None)
    return curvature[scored, :, scored], slope[scored]


def _pseudo_rows(
    terms: Terms, curvature: Floats, slope: Floats
) -> tuple[np.ndarray, Floats, Floats]:
    """Each score's design, and a response of unit variance, whose likelihood is the quadratic.

    Also the terms' weighted means, which were taken off.
    """
    flat = curvature.reshape(slope.size, slope.size)
    scale = np.sqrt(np.maximum(flat.diagonal(), 1e-12))
    factor, pivots, rank, _ = lapack.dpstrf(flat / np.outer(scale, scale), _LEAST_OWN_VARIANCE)
    order = pivots - 1
    factor = np.triu(factor[:rank]) * scale[order]
    response = solve_triangular(factor[:, :rank], slope.ravel()[order[:rank]], trans="T")
    columns = factor.T[np.argsort(order)].reshape(*slope.shape, rank)

    n_terms = terms.bounds[-1]
    weights, constant = terms.coefficients(np.eye(n_terms), np.zeros(n_terms))
    totals = np.einsum("kkj->j", curvature[:, 0])
    centre = totals[1:] @ weights / totals[0]
    designs = np.vstack([constant - centre, weights]).T @ columns
    return designs.astype(np.float32), response, centre


def _sample(sampler: Chain, designs: np.ndarray, response: Floats, sweeps: int) -> Floats:
    """A few draws of the coefficients, moved so that their mean is that of all sweeps."""
    fitted = np.einsum("kt,ktr->r", sampler.draw(), designs)
    rows = Rows(*np.array([np.ones_like(fitted), response, fitted, fitted], np.float32))
    draws, step = [], max(1, sweeps // (_DRAWS * 4 // 3))
    for sweep in sampler.run(sweeps):
        for score, design in enumerate(designs):
            sampler.redraw(score, design, rows)
        if sweep >= 0 and sweep % step == 0:
            draws.append(sampler.draw())
    return np.array(draws) - np.mean(draws, axis=0) + sampler.mean()


def _scores(terms: Terms, cohort: _Cohort, coefficients: Floats, centre: Floats) -> np.ndarray:
    """By draw, class and row, from coefficients by draw, score and term."""
    n_draws, n_scores, n_terms = coefficients.shape
    weights, intercepts = terms.coefficients(coefficients.reshape(-1, n_terms), centre)
    single = weights.astype(np.float32)
    scores = np.zeros((n_draws, cohort.n_classes, len(cohort.y)), np.float32)
    for rows, expanded in terms.expanded(cohort.values):
        own = (expanded @ single + intercepts).T.reshape(n_draws, n_scores, -1)
        scores[:, scored_classes(cohort.n_classes).start :, rows] = own
    return scores


def _gain_from_expanding_again(at: Floats, move: Floats, counts: Floats) -> float:
    """The most that a Newton step could gain, were each row free to mend the quadratic's error."""
    risks = softmax(at, axis=0)
    error = softmax(at + move, axis=0) - risks - _times_hessian(risks, move)
    return float(counts @ (error**2 / np.maximum(risks, 1e-30)).sum(axis=0) / 2)
