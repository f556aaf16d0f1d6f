"""Nodes that compare a patient with stored training rows."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Indices, Matrix, Vector, require, require_within
from prognofuse.predictor.nodes.base import Node, in_chunks


def _distances_to(stored: Floats, factor: float = 1.0) -> Callable[[Floats], Floats]:
    """A function that gives `factor` times the squared distance from each row to each stored one.

    One matrix product makes all of |p|^2 + |q|^2 - 2 p.q, so rounding can leave it just under 0.
    """
    right = factor * np.vstack([-2 * stored.T, np.ones(len(stored)), np.sum(stored**2, axis=1)])
    return lambda X: np.column_stack([X, np.sum(X**2, axis=1), np.ones(len(X))]) @ right


class Kernel(Node):
    """Decision values `K @ coefficients + intercept`, with K a weighted sum of RBF kernels.

    Kernel r reads the columns `blocks[r]`: `weights[r] * exp(-gammas[r] * squared distance)`.
    """

    kind: Literal["kernel"] = "kernel"
    rows: Matrix
    blocks: tuple[Indices, ...]
    gammas: Vector
    weights: Vector
    coefficients: Matrix
    intercept: Vector

    def __call__(self, X: Floats) -> Floats:
        pairs = zip(self.blocks, self.gammas, strict=True)
        exponents = [_distances_to(self.rows[:, block], -gamma) for block, gamma in pairs]

        def decide(chunk: Floats) -> Floats:
            decisions = np.tile(self.intercept, (len(chunk), 1))
            for block, weight, exponent in zip(self.blocks, self.weights, exponents, strict=True):
                kernel = exponent(chunk[:, block])
                np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
                decisions += weight * (kernel @ self.coefficients)
            return decisions

        return in_chunks(decide, X, len(self.rows))

    def output_width(self, width: int) -> int:
        shape = (len(self.rows), len(self.intercept))
        require(self.rows.shape[1] == width, "stored rows have the wrong width")
        require(self.coefficients.shape == shape, "coefficients have the wrong shape")
        require(len(self.blocks) == len(self.gammas) == len(self.weights), "kernels are uneven")
        require(sum(map(len, self.blocks)) <= 16 * width, "kernels repeat too many columns")
        require((self.gammas >= 0).all(), "a gamma is negative")
        for block in self.blocks:
            require_within(block, width)
        return len(self.intercept)

    @property
    def holds_rows(self) -> bool:
        return True


class Neighbours(Node):
    """The mean of `values` over the `k` nearest stored rows.

    Rows tied for the last places share them, so that the order of rows does not matter.
    """

    kind: Literal["neighbours"] = "neighbours"
    rows: Matrix
    values: Matrix
    k: int

    def __call__(self, X: Floats) -> Floats:
        return in_chunks(partial(self._average, _distances_to(self.rows)), X, len(self.rows))

    def _average(self, distances_of: Callable[[Floats], Floats], X: Floats) -> Floats:
        distances = distances_of(X)
        last = np.partition(distances, self.k - 1, axis=1)[:, self.k - 1]
        rounding = 1e-9 * (1 + np.abs(last))
        within = np.flatnonzero(distances <= (last + rounding)[:, None])
        rows, neighbours = np.divmod(within, len(self.rows))
        is_nearer = distances.take(within) < (last - rounding)[rows]

        def by_row(terms: np.ndarray) -> np.ndarray:
            return np.bincount(rows, terms, len(X))

        share = (self.k - by_row(is_nearer)) / by_row(~is_nearer)
        weights = np.where(is_nearer, 1, share[rows]) / self.k
        means = np.column_stack([by_row(weights * column[neighbours]) for column in self.values.T])
        return np.where(np.isfinite(share)[:, None], means, np.nan)  # Overflow leaves no neighbour.

    def output_width(self, width: int) -> int:
        require(self.rows.shape == (len(self.values), width), "stored rows have the wrong shape")
        require(1 <= self.k <= len(self.rows), "the number of neighbours is out of range")
        return self.values.shape[1]

    @property
    def holds_rows(self) -> bool:
        return True
