"""Forests and boosted trees."""

from functools import cached_property
from typing import Literal

import numpy as np

from prognofuse.predictor import walking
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
from prognofuse.predictor.walking.routes import Routes


class Trees(Node):
    """The sum over trees of the `values` row of the leaf that a patient reaches.

    All trees share one list of nodes, in which children follow their parents. A patient goes
    left if `X[feature] <= threshold`. Leaves have `left` = -1. With `single_precision`, X is
    first rounded as scikit-learn and XGBoost round it.
    """

    kind: Literal["trees"] = "trees"
    roots: Indices
    feature: Indices
    threshold: Vector
    left: Indices
    right: Indices
    values: Matrix
    single_precision: bool = False

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    @cached_property
    def _routes(self) -> Routes:
        return Routes.of(self.feature, self.threshold, self.left, self.right)

    @cached_property
    def _least_width(self) -> int:
        return int(self._routes.feature.max()) + 1

    def __call__(self, X: Floats) -> Floats:
        return in_chunks(self._sum_leaves, X, len(self.roots))

    def _sum_leaves(self, X: Floats) -> Floats:
        return self.values.take(self.leaves(X), axis=0).sum(axis=0)

    def rounded(self, X: Floats) -> Floats:
        """The values that are compared with thresholds."""
        if not self.single_precision:
            return X
        return np.clip(X, -3e38, 3e38).astype(np.float32).astype(np.float64)

    def leaves(self, X: Floats) -> Positions:
        """The leaf that each row reaches: trees x rows."""
        return walking.leaves(self._routes, self._compared(X), self.roots)

    def descend(self, X: Floats, rows: Positions, starts: Positions) -> Positions:
        """The leaf that each of these rows reaches from the node where it starts."""
        return walking.descend(self._routes, self._compared(X), rows, starts)

    def _compared(self, X: Floats) -> Floats:
        """The compiled walk checks no index, so narrow rows would have it read other memory."""
        require(X.shape[1] >= self._least_width, "the rows are too narrow for the trees")
        return self.rounded(X)

    def output_width(self, width: int) -> int:
        size = len(self.left)
        lengths = {len(a) for a in (self.feature, self.threshold, self.right, self.values)}
        require(lengths == {size} and width >= 1, "tree arrays differ in length")
        require(1 <= len(self.roots) <= size, "the number of trees is wrong")
        require_within(self.roots, size)
        splits = np.flatnonzero(self.left >= 0)
        require_within(self.feature[splits], width)
        for children in (self.left[splits], self.right[splits]):
            require(((children > splits) & (children < size)).all(), "a branch leads nowhere")
        entered = np.concatenate([self.roots, self.left[splits], self.right[splits]])
        require(np.bincount(entered).max() == 1, "trees share a node")
        return self.values.shape[1]
