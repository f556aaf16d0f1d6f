"""Logistic regression averaged over how much each view, column, bend and interaction matters."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.chain import Chain, Rows
from prognofuse.learn.bayes.columns import Columns
from prognofuse.learn.bayes.laplace import Posterior, has_plenty_of_rows, sample_quadratic
from prognofuse.learn.bayes.terms import Terms, all_terms
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.export import regression_node
from prognofuse.measure.statistic import scored_classes
from prognofuse.predictor.nodes import Node, chain

_CELLS_AT_ONCE = 2**16
_CHEAP_SWEEPS = 2  # So many times as many are run where a sweep does not pass over the rows.


class Regression(NamedTuple):
    """A node that reads evened-out columns, and each training row's held-out risks."""

    node: Node
    held_out: Floats


def fit_regression(
    data: Columns, y: Integers, groups: Integers, counts: Floats, sweeps: int, seed: int
) -> Regression:
    """Sample the posterior, and keep its mean coefficients. Row i is `counts[i]` patients."""
    return fit_terms(all_terms(data), data.values, y.astype(np.int64), groups, counts, sweeps, seed)


def fit_terms(
    terms: Terms,
    values: Floats,
    y: Integers,
    groups: Integers,
    counts: Floats,
    sweeps: int,
    seed: int,
) -> Regression:
    """The regression on these terms of `values`."""
    n_classes = int(y.max()) + 1
    # Log odds are the difference of two scores, where every class has one.
    n_scores, variance_factor = (1, 1.0) if n_classes == 2 else (n_classes, 0.5)
    sampler = Chain(terms, n_scores, variance_factor, np.random.default_rng(seed))
    if has_plenty_of_rows(terms, y):
        posterior = sample_quadratic(sampler, terms, values, y, counts, _CHEAP_SWEEPS * sweeps)
    else:
        posterior = _sample_exactly(sampler, terms, values, y, counts, sweeps)
    weights, intercepts = terms.coefficients(posterior.mean, posterior.centre)
    node = chain(terms.expand, regression_node(weights, intercepts))
    return Regression(node, _held_out_risks(posterior.draws, y, groups, counts))


def _sample_exactly(
    sampler: Chain, terms: Terms, values: Floats, y: Integers, counts: Floats, sweeps: int
) -> Posterior:
    """Each sweep passes over the rows, with new Polya-Gamma weights."""
    design, centre = terms.design(values)
    scores = np.zeros((y.max() + 1, len(y)), np.float32)
    weight, target, scratch = np.zeros((3, len(y)), np.float32)
    scored = scored_classes(len(scores))
    classes = [(k, Rows(weight, target, scores[k], scratch)) for k in scored]
    draws = []
    for sweep in sampler.run(sweeps):
        for score, (k, rows) in enumerate(classes):
            sampler.rng.standard_normal(dtype=np.float32, out=weight)
            sampler.rng.random(dtype=np.float32, out=target)
            gibbs.draw_weights(scores, k, y, counts, weight, target)
            sampler.redraw(score, design, rows)
        if sweep >= 0:
            draws.append(scores.copy())
    return Posterior(sampler.mean(), centre, np.array(draws))


def _held_out_risks(draws: np.ndarray, y: Integers, groups: Integers, counts: Floats) -> Floats:
    """The mean of the draws' risks, each weighted by 1 over its likelihood for the row's group.

    This is leave-one-out by importance sampling (Gelfand, Dey and Chang, 1992).
    """
    everyone = np.arange(len(y))
    by_group = csr_array((counts, (groups, everyone)))
    total, step = np.zeros(draws.shape[1:]), max(1, _CELLS_AT_ONCE // draws[0].size)
    for start in range(0, len(draws), step):
        scores = draws[start : start + step]
        risks = np.exp(scores - scores.max(axis=1, keepdims=True))
        risks /= risks.sum(axis=1, keepdims=True)
        group_loss = by_group @ -np.log(np.maximum(risks[:, y, everyone].T, 1e-37))
        importance = np.exp(np.minimum(group_loss, 600))[groups]
        total += np.einsum("id,dki->ki", importance, risks)
    return (total / total.sum(axis=0)).T
