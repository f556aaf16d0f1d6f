"""ComBat (Johnson, Li and Rabinovic, Biostatistics 2007;8:118), as a view step."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Integers, unit_codes
from prognofuse.learn.steps.base import ViewStep
from prognofuse.learn.steps.covariates import (
    FOR_CANDIDATES,
    FOR_NAMED,
    Terms,
    choose_terms,
    normal_scores,
    patients_with_values,
    slopes,
)
from prognofuse.learn.steps.empirical_bayes import Moments, adjustments
from prognofuse.messages import Message, message
from prognofuse.predictor.nodes import PerBatch, Select
from prognofuse.predictor.nodes.per_batch import Covariates
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

Mask = NDArray[np.bool_]

_MOST_CODES = 5  # A column of so few whole numbers is a code or a grade.
_MOST_TIES = 0.05  # Of the pairs of patients from different batches.
_ENOUGH_FOR_TIES = 200  # Rows of each batch.
_SKEWED, _SKEW_ERRORS = 1.0, 3  # A skewness beyond both this value and so many standard errors.
_LEAST_UNEXPLAINED = 1e-9  # A feature with less of its variance left only repeats the covariates.


class Learnt(NamedTuple):
    """The node, unless nothing can be changed, and the covariates that entered its estimates."""

    node: PerBatch | None = None
    covariates: Sequence[str] = ()


class _Sample(NamedTuple):
    """The rows that have features, in the batches that are large enough."""

    rows: Integers
    levels: Integers  # each batch's code
    batch: Integers  # each row's position among those
    patients: Integers

    def split(self, X: Floats) -> list[Floats]:
        return [X[self.batch == i] for i in range(len(self.levels))]


@dataclass(eq=False)
class ComBat(ViewStep):
    """Give like patients the same mean and variance of each feature in every batch.

    It is R's `sva::ComBat` with parametric priors, with these departures:

    - A batch of fewer than five patients is left out, and its rows stay as they are. So do the
      rows of a batch that is met only after the fit.
    - Where a batch has fewer than five patients' values of a feature, it gets the priors' means.
    - Categories and codes stay as they are. So, as in sva, does a feature that is constant in
      any batch.
    - So does a feature in which patients of different batches often have the very same value.
      Adjusting would split each such value by batch, and trees would tell the batch from it.
    - An empty covariate counts as its batch's mean. One that the batch and the others determine
      is passed over, as are those beyond one term for every four patients.

    Parameters
    ----------
    batch : str
        The column that names each row's batch, such as a scanner.
    covariates : sequence of str
        Columns whose effects on the features are preserved: sva's `mod`. Never the outcome.
    per_patient : bool, default=True
        As in sva, a patient's own covariates enter the conversion. If False, they serve the
        estimates alone, so each batch has one conversion. Numbers then count by their ranks, and
        only terms that vary well within batches are used, at most one for every ten patients.
    reference : str, optional
        The batch to which the others are moved, and which stays as it is: sva's `ref.batch`.
    require_reference : bool, default=True
        If False, a fit without that batch moves the others to their pooled mean and variance.
    mean_only : bool, default=False
        Leave variances as they are: sva's `mean.only`.
    untouched : sequence of str
        Columns of the view that stay as they are, as any covariates among them do.
    log_skewed : bool, default=True
        Adjust the logarithms of the features that are skewed to the right and never negative.
        Otherwise a batch's few largest values would decide its mean and variance.
    """

    batch: str = field()
    _: KW_ONLY
    covariates: Sequence[str] = ()
    per_patient: bool = True
    reference: str | None = None
    require_reference: bool = True
    mean_only: bool = False
    untouched: Sequence[str] = ()
    log_skewed: bool = True

    def __post_init__(self) -> None:
        self.reads = (*self.covariates, self.batch)

    def fit(self, rows: pd.DataFrame, n_levels: np.ndarray) -> PerBatch | Select:
        unchanged = Select(columns=np.arange(rows.shape[1] - len(self.reads)))
        return self.learn(rows, n_levels).node or unchanged

    def learn(self, rows: pd.DataFrame, n_levels: np.ndarray) -> Learnt:
        values, width = rows.to_numpy(dtype=np.float64), rows.shape[1] - len(self.reads)
        exempt = rows.columns[:width].isin([*self.covariates, *self.untouched])
        columns = np.flatnonzero((n_levels[:width] == 0) & ~_are_codes(values[:, :width]) & ~exempt)
        sample = _sample(values[:, columns], values[:, -1], unit_codes(self.groups, len(values)))
        if len(sample.levels) < 2:
            return Learnt()
        reference = self._reference_among(sample.levels)

        X = _without_scarce(values[np.ix_(sample.rows, columns)], sample)
        logged = np.zeros(len(columns), dtype=bool)
        if self.log_skewed:
            logged = _better_as_logarithms(sample.split(X))
        X = _without_scarce(_logs(X, logged), sample)
        measured = Moments.of(sample.split(X))
        usable = measured.can_be_adjusted() & (_ties_across(sample.split(X)) <= _MOST_TIES)
        if reference is not None:
            usable &= measured.n[reference] > 0

        terms = self._terms(values[sample.rows, width:-1], n_levels[width:-1], sample)
        effects, moments = self._net_of(terms, X, measured, sample)
        usable &= (moments.squares >= _LEAST_UNEXPLAINED * measured.squares).all(axis=0)
        if not usable.any():
            return Learnt()
        shift, scale = adjustments(moments.of_features(usable), reference, mean_only=self.mean_only)

        covariates, effects = None, effects[:, usable]
        if not self.per_patient:  # The batch's mean covariates stand in for each patient's own.
            shift += (1 - scale) * (terms.means @ effects)
        elif len(effects) and not self.mean_only:
            source, level = width + terms.source, terms.level
            covariates = Covariates(source=source, level=level, fill=terms.means, slopes=effects)
        node = PerBatch(
            batch=values.shape[1] - 1,
            levels=sample.levels,
            columns=columns[usable],
            logged=logged[usable].astype(np.int64),
            shift=shift,
            scale=scale,
            covariates=covariates,
        )
        return Learnt(node, [self.covariates[j] for j in np.unique(terms.source)])

    def _reference_among(self, levels: Integers) -> int | None:
        if self.reference is None:
            return None
        names = [self.batch_names[level] for level in levels]
        if str(self.reference) in names:
            return names.index(str(self.reference))
        if self.require_reference:
            raise InputError([no_reference(str(self.reference), self.batch, names)])
        return None

    def _terms(self, C: Floats, n_levels: np.ndarray, sample: _Sample) -> Terms:
        if self.per_patient:
            return choose_terms(C, n_levels, sample.batch, sample.patients, FOR_NAMED)
        scores = normal_scores(C, n_levels)
        return choose_terms(scores, n_levels, sample.batch, sample.patients, FOR_CANDIDATES)

    def _net_of(
        self, terms: Terms, X: Floats, measured: Moments, sample: _Sample
    ) -> tuple[Floats, Moments]:
        """The terms' slopes, and the moments of what they leave of the features."""
        if not len(terms.source):
            return np.zeros((0, X.shape[1])), measured
        effects = slopes(X, terms.values, sample.batch)
        residuals = X - terms.values @ effects
        moments = Moments.of(sample.split(residuals))
        if self.per_patient:
            return effects, moments
        # One conversion scales the explained part too. So a batch's whole variance is held against
        # what its own case mix would give: the pooled residual variance, and the explained one.
        explained = Moments.of(sample.split(X - residuals)).squares
        unexplained = moments.n * moments.squares.sum(axis=0) / moments.n.sum(axis=0).clip(1)
        share = unexplained / np.maximum(unexplained + explained, np.finfo(float).tiny)
        return effects, moments._replace(squares=measured.squares * share)


def no_reference(name: str, column: str, known: Sequence[str]) -> Message:
    about: dict[str, Any] = {"name": name, "column": column, "known": known}
    return message("harmonise.no_reference", setting="reference_batch", **about)


def _sample(X: Floats, codes: Floats, patients: Integers) -> _Sample:
    named = ~np.isnan(codes)
    enough = patients_with_values(X[named], codes[named], patients[named]) >= FEWEST_PATIENTS
    levels = np.unique(codes[named])[enough.any(axis=1)]
    rows = np.flatnonzero(np.isin(codes, levels) & ~np.isnan(X).all(axis=1))
    return _Sample(rows, levels.astype(int), np.searchsorted(levels, codes[rows]), patients[rows])


def _are_codes(X: Floats) -> Mask:
    codes = np.count_nonzero(X % 1 > 0, axis=0) == 0
    for j in np.flatnonzero(codes):
        codes[j] = len(np.unique(X[~np.isnan(X[:, j]), j])) <= _MOST_CODES
    return codes


def _ties_across(batches: list[Floats]) -> Floats:
    """For each feature, the share of the pairs of rows from different batches that are equal."""
    batches = [own[:: 1 + len(own) // _ENOUGH_FOR_TIES] for own in batches]
    n = np.array([np.count_nonzero(~np.isnan(own), axis=0) for own in batches])
    n_pairs = (n.sum(axis=0) ** 2 - (n**2).sum(axis=0)) / 2
    n_equal = _equal_pairs(np.vstack(batches)) - sum(map(_equal_pairs, batches))
    return n_equal / np.maximum(n_pairs, 1)


def _equal_pairs(X: Floats) -> Integers:
    """Once sorted, each value equals all those before it in its run."""
    ordered, position = np.sort(X.T, axis=1), np.arange(1, len(X))
    run_starts = np.where(ordered[:, 1:] == ordered[:, :-1], 0, position)
    return (position - np.maximum.accumulate(run_starts, axis=1)).sum(axis=1)


def _without_scarce(X: Floats, sample: _Sample) -> Floats:
    """With a feature emptied in each batch where too few patients have it."""
    enough = patients_with_values(X, sample.batch, sample.patients) >= FEWEST_PATIENTS
    return np.where(enough[sample.batch], X, np.nan)


def _logs(X: Floats, logged: Mask) -> Floats:
    """With the logarithms of these columns, in which a 0 counts as empty."""
    X = X.copy()
    X[:, logged] = np.log(np.where(X[:, logged] > 0, X[:, logged], np.nan))
    return X


def _better_as_logarithms(batches: list[Floats]) -> Mask:
    """The features that are clearly skewed within the batches, and less so as logarithms."""
    everyone = np.vstack(batches)
    n = np.maximum(np.count_nonzero(~np.isnan(everyone), axis=0), 1)
    skewness = _skewness(batches)
    skewed = skewness > np.maximum(_SKEWED, _SKEW_ERRORS * np.sqrt(6 / n))
    skewed &= ~(everyone < 0).any(axis=0)
    return skewed & (np.abs(_skewness([_logs(own, skewed) for own in batches])) < skewness)


def _skewness(batches: list[Floats]) -> Floats:
    """Of the values about their own batch's mean, in its own standard deviations."""
    n, mean, squares = Moments.of(batches)
    sd = np.sqrt(squares / np.maximum(n, 1))
    sd[sd == 0] = 1
    z = np.vstack([(own - mean[i]) / sd[i] for i, own in enumerate(batches)])
    return np.nansum(z * z * z, axis=0) / np.maximum(n.sum(axis=0), 1)
