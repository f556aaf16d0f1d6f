"""The expected value of an empty cell, given the patient's other values."""

from collections.abc import Iterator

import numpy as np

from prognofuse.predictor.arrays import (
    Floats,
    Indices,
    Matrix,
    Positions,
    Vector,
    require,
    require_within,
)
from prognofuse.predictor.nodes.base import Node, in_chunks

_CELLS_AT_ONCE = 2**20
_MOST_FACTORS, _MOST_JOINT = 32, 1000  # Far beyond any fit; they bound what a file can ask for.
_MOST_EVIDENCE = 1e12  # Likewise. Beyond it, rounding could make a row's equations singular.


class Factors(Node):
    """A wide view's scores: each column is `loadings @ scores` plus noise of its own.

    The scores are their expected values given the columns that a row has (Bishop, Pattern
    Recognition and Machine Learning, section 12.2.4), and empty for a row that has none.
    """

    columns: Indices
    loadings: Matrix  # columns x factors
    noise: Vector  # Each column's own variance.

    @property
    def _weighted(self) -> Floats:
        return self.loadings / self.noise[:, None]

    def __call__(self, X: Floats) -> Floats:
        return in_chunks(self._scores, X, self.loadings.shape[1] ** 2)

    def _scores(self, X: Floats) -> Floats:
        values = X.take(self.columns, axis=1)
        empty = np.isnan(values)
        values[empty] = 0
        first, pattern_of_row = patterns(empty)
        covariances = self._covariances(empty[first])[pattern_of_row]
        return np.einsum("rij,rj->ri", covariances, values @ self._weighted)

    def _covariances(self, empty: np.ndarray) -> Floats:
        """Of the scores, for each pattern of gaps. Empty for one that leaves no column."""
        has_any, n_factors = ~empty.all(axis=1), self.loadings.shape[1]
        gaps = np.flatnonzero(empty[has_any].any(axis=0))
        shares = self._weighted[gaps, :, None] * self.loadings[gaps, None]
        lost = np.tensordot(empty[np.ix_(has_any, gaps)], shares, 1)
        covariances = np.full((len(empty), n_factors, n_factors), np.nan)
        precision = np.eye(n_factors) + self._weighted.T @ self.loadings
        covariances[has_any] = np.linalg.inv(precision - lost)
        return covariances

    def output_width(self, width: int) -> int:
        require(len(self.columns) == len(self.loadings) == len(self.noise), "factors are uneven")
        require(0 < self.loadings.shape[1] <= _MOST_FACTORS, "a view has no factors, or too many")
        require((self.noise > 0).all(), "a variance is not positive")
        with np.errstate(over="ignore"):
            evidence = (self.loadings**2 / self.noise[:, None]).sum()
        require(evidence <= _MOST_EVIDENCE, "a view's loadings are too large")
        require_within(self.columns, width)
        return self.loadings.shape[1]


class ConditionalFill(Node):
    """Fill empty cells with their means under a normal model, given the row's other cells.

    Every column is held between `low` and `high`, both as evidence and as a fill, and then
    standardised by `mean` and `spread`. The `joint` columns and the scores of the `wide` views
    have the mean `centre` and the inverse covariance `precision`. Other columns get their `mean`.
    """

    mean: Vector
    spread: Vector
    low: Vector
    high: Vector
    joint: Indices
    wide: tuple[Factors, ...]
    centre: Vector
    precision: Matrix

    def __call__(self, X: Floats) -> Floats:
        filled = X.copy()
        self.fill(filled, np.isnan(X))
        return filled

    def fill(self, X: Floats, empty: np.ndarray) -> None:
        """In place. The `empty` cells are NaN."""
        incomplete = np.flatnonzero(empty.any(axis=1))
        step = max(1, _CELLS_AT_ONCE // max(64, X.shape[1]))
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            standard, columns = X[rows], np.flatnonzero(empty[rows].any(axis=0))
            values = standard[:, columns]
            np.maximum(standard, self.low, out=standard)
            np.minimum(standard, self.high, out=standard)
            standard -= self.mean
            standard /= self.spread
            np.copyto(values, self._expected(standard, columns), where=np.isnan(values))
            X[np.ix_(rows, columns)] = values

    def _expected(self, standard: Floats, columns: Positions) -> Floats:
        """The values of these columns, given rows that have been standardised."""
        summary = np.hstack([standard[:, self.joint], *(view(standard) for view in self.wide)])
        gaps = Gaps(np.isnan(summary))
        summary = self.centre + gaps.expect(summary - self.centre, self.precision)[0]

        places = np.full(len(self.mean), -1)
        places[columns] = np.arange(len(columns))
        expected, start = np.zeros((len(standard), len(columns))), len(self.joint)
        own = places[self.joint]
        expected[:, own[own >= 0]] = summary[:, :start][:, own >= 0]
        for view in self.wide:
            own, end = places[view.columns], start + view.loadings.shape[1]
            expected[:, own[own >= 0]] = summary[:, start:end] @ view.loadings[own >= 0].T
            start = end
        expected = self.mean[columns] + self.spread[columns] * expected
        return expected.clip(self.low[columns], self.high[columns])

    def output_width(self, width: int) -> int:
        lengths = {len(each) for each in (self.mean, self.spread, self.low, self.high)}
        require(lengths == {width}, "the fill's arrays differ in length")
        require((self.spread > 0).all() and (self.low <= self.high).all(), "a fill has no range")
        require_within(self.joint, width)
        size = len(self.joint) + sum(view.output_width(width) for view in self.wide)
        require(self.precision.shape == (size, size) == 2 * self.centre.shape, "a fill is uneven")
        require(size <= _MOST_JOINT, "a fill is too large")
        symmetric = np.allclose(self.precision, self.precision.T)
        require(symmetric and (np.linalg.eigvalsh(self.precision) > 0).all(), "a fill is singular")
        return width


class Gaps:
    """A matrix's empty cells, sorted so that rows with the same gaps share one inversion."""

    def __init__(self, empty: np.ndarray) -> None:
        self.empty = empty
        self.batches = list(self._batches())

    def expect(self, deviations: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """Complete rows of a normal distribution with mean 0; sum their conditional covariances.

        With P the precision, a row's empty cells e given its other cells o have the covariance
        `inv(P[e, e])` and the mean `-inv(P[e, e]) @ P[e, o] @ x[o]`.
        """
        completed = np.where(self.empty, 0, deviations)
        pull = completed @ precision
        uncertainty = np.zeros(precision.size)
        for rows, pattern_of_row, columns in self.batches:
            cells = columns[:, :, None] * len(precision) + columns[:, None]
            covariances = np.linalg.inv(precision.take(cells))
            gaps = rows[:, None], columns[pattern_of_row]
            completed[gaps] = -np.einsum("rij,rj->ri", covariances[pattern_of_row], pull[gaps])
            covariances *= np.bincount(pattern_of_row)[:, None, None]
            uncertainty += np.bincount(cells.ravel(), covariances.ravel(), precision.size)
        return completed, uncertainty.reshape(precision.shape)

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Rows with equally many gaps, the pattern that each has, and each pattern's columns."""
        n_empty = self.empty.sum(axis=1)
        for count in np.unique(n_empty[n_empty > 0]):
            alike, step = np.flatnonzero(n_empty == count), max(1, _CELLS_AT_ONCE // count**2)
            for rows in np.split(alike, range(step, len(alike), step)):
                first, pattern_of_row = patterns(self.empty[rows])
                yield rows, pattern_of_row, self.empty[rows[first]].nonzero()[1].reshape(-1, count)


def patterns(empty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row that has each pattern of gaps, and the number of each row's pattern."""
    bits = np.ascontiguousarray(np.packbits(empty, axis=1))
    keys = bits.view(f"V{bits.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
