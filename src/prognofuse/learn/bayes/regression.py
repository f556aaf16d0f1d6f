"""Logistic regression averaged over how much each view, column, bend and interaction matters."""

from typing import NamedTuple

import numpy as np

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.columns import Columns
from prognofuse.learn.bayes.terms import all_terms
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.export import regression_node
from prognofuse.predictor.nodes import Node, chain


class Regression(NamedTuple):
    """A node that reads evened-out columns, and each training row's held-out risks."""

    node: Node
    held_out: Floats


def fit_regression(
    data: Columns, y: Integers, groups: Integers, counts: Floats, sweeps: int, seed: int
) -> Regression:
    """Sample the posterior, and keep its mean coefficients."""
    terms = all_terms(data)
    n_classes = int(y.max()) + 1
    n_scores = 1 if n_classes == 2 else n_classes
    # Log odds are the difference of two scores, where every class has one.
    bounds, dense, variances, odds = terms.priors(1 if n_scores == 1 else 0.5)
    posterior, held_out = np.zeros((n_scores, len(terms.design))), np.zeros((len(y), n_classes))
    rows = (terms.design, y.astype(np.int64), counts, groups.astype(np.int64))
    gibbs.sample(*rows, bounds, dense, variances, odds, sweeps, seed, posterior, held_out)

    node = chain(terms.expand, regression_node(*terms.coefficients(posterior)))
    return Regression(node, held_out / held_out.sum(axis=1, keepdims=True))
