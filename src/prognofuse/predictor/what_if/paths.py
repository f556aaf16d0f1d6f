"""The paths of known rows through trees, most of which a change in a few cells leaves alone."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.predictor.nodes import Trees
from prognofuse.predictor.what_if.change import Change


class _Tests(NamedTuple):
    """Every split on every path. Those of a flat cell c of X are `bounds[c]:bounds[c + 1]`."""

    bounds: Positions
    tree: Positions
    node: Positions
    leaf: Positions  # where the path ends
    threshold: Floats
    went_right: np.ndarray


class Paths:
    """Walk a row down a tree again only from the first split that now sends it the other way."""

    def __init__(self, trees: Trees, X: Floats) -> None:
        self.trees, self.X, self._values = trees, X, np.ascontiguousarray(trees.values.T)
        self.leaves = trees.leaves(X)
        self.sums = trees.values.take(self.leaves, axis=0).sum(axis=0)

    def pass_on(self, change: Change) -> Change:
        """The change in the sums over the trees."""
        trees, tests, n_trees = self.trees, self._tests, len(self.trees.roots)
        rows, places = np.nonzero(change.values != change.former(self.X))
        cells = change.rows[rows] * self.X.shape[1] + change.columns[places]
        first = tests.bounds[cells]
        counts = tests.bounds[cells + 1] - first
        if 2 * counts.sum() > len(change.rows) * n_trees:  # Walking afresh is then quicker.
            return change.to_all(trees(change.applied_to(self.X)))

        retested = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
        values = np.repeat(trees.rounded(change.values[rows, places]), counts)
        goes_right = values > tests.threshold.take(retested)
        differs = np.flatnonzero(goes_right != tests.went_right.take(retested))
        turned, rows = retested[differs], np.repeat(rows, counts)[differs]

        # Children follow their parents, so the least node is the first on its path.
        paths, nodes = rows * n_trees + tests.tree[turned], tests.node[turned]
        starts = np.empty(len(change.rows) * n_trees, dtype=nodes.dtype)
        starts[paths] = nodes
        np.minimum.at(starts, paths, nodes)
        earliest = np.flatnonzero(starts[paths] == nodes)
        rows, turned = rows[earliest], turned[earliest]

        reached = trees.descend(change.applied_to(self.X), rows, nodes[earliest])
        former = tests.leaf.take(turned)
        shifts = [
            np.bincount(rows, output.take(reached) - output.take(former), len(change.rows))
            for output in self._values
        ]
        return change.to_all(self.sums[change.rows] + np.column_stack(shifts))

    @cached_property
    def _tests(self) -> _Tests:
        """Found by climbing from the leaves."""
        trees, (n_rows, width) = self.trees, self.X.shape
        parent, splits = np.full(len(trees.left), -1), np.flatnonzero(trees.left >= 0)
        parent[trees.left[splits]] = parent[trees.right[splits]] = splits
        levels, paths, nodes = [], np.arange(self.leaves.size), self.leaves.ravel()
        while len(paths):
            below_root = np.flatnonzero(parent[nodes] >= 0)
            paths, children = paths[below_root], nodes[below_root]
            nodes = parent[children]
            levels.append((paths, nodes, trees.right[nodes] == children))
        paths, nodes, went_right = map(np.concatenate, zip(*levels, strict=True))
        tree, rows = np.divmod(paths, max(1, n_rows))
        cells = rows * width + trees.feature[nodes]
        order = np.argsort(cells)
        bounds = np.append(0, np.cumsum(np.bincount(cells, minlength=self.X.size)))
        nodes, leaves = nodes[order], self.leaves.take(paths[order])
        return _Tests(bounds, tree[order], nodes, leaves, trees.threshold[nodes], went_right[order])
