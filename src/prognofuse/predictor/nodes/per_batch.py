"""The node that puts each scanner's, or other batch's, values on one scale."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from prognofuse.predictor.arrays import Floats, Indices, Matrix, require, require_within
from prognofuse.predictor.nodes.base import Node

NUMBER = -1  # The level of a term that is its input's own value.

Positions = NDArray[np.integer]


def term_values(X: Floats, source: Positions, level: Positions) -> Floats:
    """Each input `source` as it is, or as 1 where it has the `level` and else 0. NaN stays."""
    values = X[:, source]
    return np.where((level == NUMBER) | np.isnan(values), values, values == level)


class Covariates(Node):
    """The part of each harmonised column that a patient's other inputs explain.

    `slopes` has a row for each term of `term_values`. An empty term takes its value from `fill`,
    which has a row for each batch.
    """

    source: Indices
    level: Indices
    fill: Matrix
    slopes: Matrix

    def explained(self, X: Floats, batch: int) -> Floats:
        terms = term_values(X, self.source, self.level)
        return np.where(np.isnan(terms), self.fill[batch], terms) @ self.slopes

    def check(self, width: int, n_batches: int, n_columns: int) -> None:
        require_within(self.source, width)
        n_terms = len(self.source)
        shapes = self.level.shape, self.fill.shape, self.slopes.shape
        expected = (n_terms,), (n_batches, n_terms), (n_terms, n_columns)
        require(shapes == expected, "a batch's covariates differ in shape")


class PerBatch(Node):
    """Its input, with `columns` changed to `shift + scale * x` by the batch of each row.

    The input `batch` is a category. Row i of `shift` and `scale` is for its level `levels[i]`, and
    a row with any other level, or none, stays as it is. Where `logged` is 1, x and the result are
    logarithms, and a value that has none stays as it is. What `covariates` explain of x is not
    scaled: it adds `(1 - scale) * explained`.
    """

    kind: Literal["per_batch"] = "per_batch"
    batch: int
    levels: Indices
    columns: Indices
    logged: Indices
    shift: Matrix
    scale: Matrix
    covariates: Covariates | None = None

    def __call__(self, X: Floats) -> Floats:
        X, logged = X.copy(), self.logged == 1
        for i, level in enumerate(self.levels):
            rows = np.flatnonzero(X[:, self.batch] == level)
            shift, scale = self.shift[i], self.scale[i]
            if self.covariates:
                shift = shift + (1 - scale) * self.covariates.explained(X[rows], i)
            cells = np.ix_(rows, self.columns)
            measured = X[cells]
            has_log = logged & (measured > 0)
            values = shift + scale * np.log(measured, out=measured.copy(), where=has_log)
            np.exp(values, out=values, where=has_log)
            X[cells] = np.where(logged & ~has_log, measured, values)
        return X

    @property
    def other_inputs(self) -> list[int]:
        """Those that it reads but does not change."""
        return [self.batch, *(self.covariates.source.tolist() if self.covariates else ())]

    def unadjusted(self, X: Floats) -> NDArray[np.bool_]:
        """The rows that have values to adjust, but a batch that it does not know."""
        has_values = ~np.isnan(X.take(self.columns, axis=1)).all(axis=1)
        return has_values & ~np.isin(X[:, self.batch], self.levels)

    def only(self, columns: Positions) -> Self:
        """The node that changes none but these columns."""
        kept = np.isin(self.columns, columns)
        names = "columns", "logged", "shift", "scale"
        changes = {name: getattr(self, name)[..., kept] for name in names}
        if own := self.covariates:
            changes["covariates"] = own.model_copy(update={"slopes": own.slopes[:, kept]})
        return self.model_copy(update=changes)

    def moved(self, positions: Positions) -> Self:
        """The node for a matrix in which its input j stands at `positions[j]`."""
        places = {"batch": int(positions[self.batch]), "columns": positions[self.columns]}
        if own := self.covariates:
            places["covariates"] = own.model_copy(update={"source": positions[own.source]})
        return self.model_copy(update=places)

    def output_width(self, width: int) -> int:
        require_within(np.append(self.columns, self.batch), width)
        require(self.batch not in self.columns, "a batch is among its own columns")
        require(len(np.unique(self.levels)) == len(self.levels), "a batch is listed twice")
        shape = len(self.levels), len(self.columns)
        same_shape = self.shift.shape == self.scale.shape == shape
        require(same_shape and len(self.logged) == shape[1], "a batch's arrays differ in shape")
        require((self.scale > 0).all(), "a scale is not positive")
        if self.covariates:
            self.covariates.check(width, *shape)
        return width
