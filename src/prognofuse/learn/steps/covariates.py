"""ComBat's covariates: the terms that it can tell from the batch, and their effects on features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes.per_batch import NUMBER, term_values
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

_RIDGE = 1e-10  # So that a term which is constant in a feature's own rows gets no slope.


class Limits(NamedTuple):
    """Which terms are worth their noise."""

    own_share: float  # Of a term's variance, that which the batch and other terms must leave.
    patients_each: int


# A term with a tenth of its variance within batches makes their offsets three times as uncertain.
FOR_CANDIDATES = Limits(own_share=0.1, patients_each=10)
FOR_NAMED = Limits(own_share=1e-6, patients_each=4)


class Terms(NamedTuple):
    """Numbers, and the indicators of categories' levels, as for `term_values`."""

    source: Integers
    level: Integers
    values: Floats  # rows x terms, with each empty cell filled
    means: Floats  # batches x terms


def normal_scores(C: Floats, n_levels: np.ndarray) -> Floats:
    """With numbers as the normal quantiles of their ranks, which no extreme marker dominates."""
    table = pd.DataFrame(C)
    return np.where(n_levels == 0, ndtri((table.rank() - 0.5) / table.count()), C)


def choose_terms(
    C: Floats, n_levels: np.ndarray, batch: Integers, patients: Integers, limits: Limits
) -> Terms:
    """Those that differ most between batches come first, since they are the case mix."""
    source, level = _candidates(C, n_levels, patients)
    values = term_values(C, source, level)
    means = _batch_means(values, batch, patients)
    values = np.where(np.isnan(values), means[batch], values)

    total = np.linalg.norm(values - values.mean(axis=0), axis=0)
    left = _within(values, batch) / total  # What the batch and the terms so far leave of each.
    most, kept = len(np.unique(patients)) // limits.patients_each, list[int]()
    for j in np.argsort(np.linalg.norm(left, axis=0), kind="stable"):
        own_share = left[:, j] @ left[:, j]
        if own_share > limits.own_share and len(kept) < most:
            kept.append(j)
            left = left - np.outer(left[:, j], left[:, j] @ left / own_share)
    kept.sort()
    return Terms(source[kept], level[kept], values[:, kept], means[:, kept])


def slopes(X: Floats, terms: Floats, batch: Integers) -> Floats:
    """Terms x features, by least squares within batches. A feature of too few rows gets none."""
    n_terms, known = terms.shape[1], ~np.isnan(X)
    found, units = np.zeros((n_terms, X.shape[1])), terms.std(axis=0)
    patterns = pd.Series([column.tobytes() for column in np.packbits(known, axis=0).T])
    for columns in patterns.groupby(patterns).indices.values():
        rows = np.flatnonzero(known[:, columns[0]])
        if len(rows) - len(np.unique(batch[rows])) >= 2 * n_terms:
            Z = _within(terms[rows] / units, batch[rows])
            gram = Z.T @ Z + _RIDGE * len(rows) * np.eye(n_terms)
            own = _within(X[np.ix_(rows, columns)], batch[rows])
            found[:, columns] = np.linalg.solve(gram, Z.T @ own)
    return found / units[:, None]


def patients_with_values(X: Floats, batch: np.ndarray, patients: Integers) -> Integers:
    """Batches x columns: the patients who have a value."""
    has_value = pd.DataFrame(~np.isnan(X)).groupby([batch, patients]).any()
    return has_value.groupby(level=0).sum().to_numpy()


def _candidates(C: Floats, n_levels: np.ndarray, patients: Integers) -> tuple[Integers, Integers]:
    """Each number, and each level but the commonest. A term must set five patients apart."""
    pairs = []
    for j, column in enumerate(C.T):
        values, who = column[~np.isnan(column)], patients[~np.isnan(column)]
        if not len(values):
            continue
        if n_levels[j]:
            commonest = np.bincount(values.astype(int)).argmax()
            apart = {k: values == k for k in range(n_levels[j]) if k != commonest}
        else:
            apart = {NUMBER: values != np.median(values)}
        pairs += [(j, k) for k, rows in apart.items() if len(set(who[rows])) >= FEWEST_PATIENTS]
    source, level = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return source, level


def _batch_means(values: Floats, batch: Integers, patients: Integers) -> Floats:
    """Everyone's mean stands in where too few of a batch's patients have a value."""
    enough = patients_with_values(values, batch, patients) >= FEWEST_PATIENTS
    own = pd.DataFrame(values).groupby(batch).mean().to_numpy()
    return np.where(enough, own, np.nanmean(values, axis=0))


def _within(values: Floats, batch: Integers) -> Floats:
    """About each batch's own mean."""
    members = batch == np.arange(batch.max() + 1)[:, None]
    means = members @ values / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return values - means[batch]
