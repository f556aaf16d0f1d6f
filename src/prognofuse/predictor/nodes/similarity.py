"""Nodes that compare a patient with stored training rows."""

from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Indices, Matrix, Vector, require, require_within
from prognofuse.predictor.nodes.base import Node, in_chunks


def squared_distances(A: Floats, B: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B)
    return np.maximum(lengths - 2 * (A @ B.T), 0)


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
        stored = [self.rows[:, block] for block in self.blocks]

        def decide(chunk: Floats) -> Floats:
            kernel = np.zeros((len(chunk), len(self.rows)))
            for r, block in enumerate(self.blocks):
                distances = squared_distances(chunk[:, block], stored[r])
                kernel += self.weights[r] * np.exp(-self.gammas[r] * distances)
            return kernel @ self.coefficients + self.intercept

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
        return in_chunks(self._average, X, len(self.rows))

    def _average(self, X: Floats) -> Floats:
        distances = squared_distances(X, self.rows)
        last = np.partition(distances, self.k - 1, axis=1)[:, [self.k - 1]]
        rounding = 1e-9 * (1 + last)
        nearer = distances < last - rounding
        tied = (distances <= last + rounding) & ~nearer
        share = (self.k - nearer.sum(axis=1)) / tied.sum(axis=1)
        return (nearer @ self.values + share[:, None] * (tied @ self.values)) / self.k

    def output_width(self, width: int) -> int:
        require(self.rows.shape == (len(self.values), width), "stored rows have the wrong shape")
        require(1 <= self.k <= len(self.rows), "the number of neighbours is out of range")
        return self.values.shape[1]

    @property
    def holds_rows(self) -> bool:
        return True
