"""Forests and boosted trees."""

from functools import cached_property
from typing import Literal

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

_STEPS_BETWEEN_SWEEPS = 4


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

    @cached_property
    def _routes(self) -> tuple[np.ndarray, ...]:
        """Split marks, features, thresholds and children, with each leaf leading to itself.

        Node i has the places 2i and 2i + 1, so that adding "goes right" finds the child's place.
        """
        is_leaf = self.left < 0
        itself = np.arange(len(is_leaf))[:, None]
        children = np.where(is_leaf[:, None], itself, np.column_stack([self.left, self.right]))
        of_nodes = ~is_leaf, np.where(is_leaf, 0, self.feature), self.threshold
        return *(each.repeat(2) for each in of_nodes), 2 * children.ravel()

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
        rows, starts = np.tile(np.arange(len(X)), len(self.roots)), np.repeat(self.roots, len(X))
        return self.descend(X, rows, starts).reshape(len(self.roots), len(X))

    def descend(self, X: Floats, rows: Positions, starts: Positions) -> Positions:
        """The leaf that each of these rows reaches from the node where it starts."""
        is_split, feature, threshold, children = self._routes
        cells, row_start = self.rounded(X).ravel(), rows * X.shape[1]
        reached, walking, place = np.empty_like(starts), np.arange(len(starts)), 2 * starts
        while len(walking):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                compared = feature.take(place)
                compared += row_start
                place += cells.take(compared) > threshold.take(place)
                place = children.take(place)
            reached[walking] = place
            onward = np.flatnonzero(is_split.take(place))
            walking, place, row_start = (each.take(onward) for each in (walking, place, row_start))
        return reached >> 1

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
