"""Nodes that let a regression bend."""

from functools import cached_property
from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Indices, Matrix, require, require_within
from prognofuse.predictor.nodes.base import Node, in_chunks


class Curves(Node):
    """Pass column j through the broken line `(knots[:, j], values[:, j])`, flat past its ends."""

    kind: Literal["curves"] = "curves"
    knots: Matrix
    values: Matrix

    @cached_property
    def _slopes(self) -> Floats:
        rise, run = np.diff(self.values, axis=0), np.diff(self.knots, axis=0)
        return np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)

    @cached_property
    def _heights(self) -> Floats:
        """Where each segment starts. The line cannot jump, even between equal knots."""
        rises = self._slopes * np.diff(self.knots, axis=0)
        return np.cumsum(np.vstack([self.values[0], rises]), axis=0)

    def __call__(self, X: Floats) -> Floats:
        return in_chunks(self._climb, X, max(X.shape[1], self.knots.size // 16))  # A byte a knot.

    def _climb(self, X: Floats) -> Floats:
        X = np.maximum(X, self.knots[0])
        np.minimum(X, self.knots[-1], out=X)
        passed = (self.knots[1:-1, None] < X).view(np.uint8)
        own = passed.sum(axis=0, dtype=np.min_scalar_type(len(self.knots))).astype(np.intp)
        own *= X.shape[1]
        own += np.arange(X.shape[1])
        X -= self.knots.take(own)
        X *= self._slopes.take(own)
        X += self._heights.take(own)
        return X

    def output_width(self, width: int) -> int:
        require(self.knots.shape == self.values.shape, "knots and values differ in shape")
        require(len(self.knots) >= 2 and self.knots.shape[1] == width, "curves are too few")
        require((np.diff(self.knots, axis=0) >= 0).all(), "knots are out of order")
        return width


class Products(Node):
    """The input columns, followed by the product of columns `first[j]` and `second[j]`."""

    kind: Literal["products"] = "products"
    first: Indices
    second: Indices

    def __call__(self, X: Floats) -> Floats:
        products = X.take(self.first, axis=1)
        products *= X.take(self.second, axis=1)
        return np.hstack([X, products])

    def output_width(self, width: int) -> int:
        require(len(self.first) == len(self.second), "a product lacks a factor")
        require_within(self.first, width)
        require_within(self.second, width)
        return width + len(self.first)


class Splines(Node):
    """The input columns, followed by cubic terms of restricted cubic splines.

    Term j is of column `source[j]`, and `knots[j]` holds its spline's first knot, its own, and
    the last two. See `cubic_terms`.
    """

    kind: Literal["splines"] = "splines"
    source: Indices
    knots: Matrix

    def __call__(self, X: Floats) -> Floats:
        return np.hstack([X, cubic_terms(X.take(self.source, axis=1), self.knots)])

    def output_width(self, width: int) -> int:
        require(self.knots.shape == (len(self.source), 4), "a spline lacks knots")
        first, own, last_but_one, last = self.knots.T
        rising = (first <= own) & (own < last_but_one) & (last_but_one < last)
        require(rising.all(), "knots are out of order")
        require_within(self.source, width)
        return width + len(self.source)


def knots_by_term(knots: Floats) -> Floats:
    """One spline's rising knots, as the rows that `Splines` holds. No knots give no rows."""
    return np.array([[knots[0], own, *knots[-2:]] for own in knots[:-2]]).reshape(-1, 4)


def cubic_terms(values: Floats, knots: Floats) -> Floats:
    """Harrell's basis (Regression Modeling Strategies, 2nd edition, section 2.4.5).

    Each term is divided by the squared distance between the outer knots, so it is in the
    column's units. Past the last knot it is a straight line, and is computed as one.
    """
    first, own, last_but_one, last = knots.T
    inside, share = np.minimum(values, last), (last - own) / (last - last_but_one)
    cubes = np.maximum(inside - own, 0) ** 3 - share * np.maximum(inside - last_but_one, 0) ** 3
    final_slope = 3 * (last - own) * (last_but_one - own)
    return (cubes + final_slope * (values - inside)) / (last - first) ** 2
