"""Grown trees as flat arrays: growing, joining, walking and cutting them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.forest import growing
from prognofuse.learn.forest.binning import MAX_BINS, Bins
from prognofuse.predictor import nodes, walking
from prognofuse.predictor.walking.routes import Routes

NO_LIMIT = 2**31 - 1
_CELLS_AT_ONCE = 2**19


class Sample(NamedTuple):
    """The training rows' class codes, whole-number weights and bootstrap units."""

    y: NDArray[np.uint32]
    weight: NDArray[np.int64]
    unit: NDArray[np.uint32]


class Rules(NamedTuple):
    """How nodes are split. Sizes count distinct rows, as in scikit-learn."""

    n_tried: int
    max_depth: int
    min_split: int
    min_leaf: int
    random_cuts: int


class Hazards(NamedTuple):
    """What makes trees survival trees. A row's class is then its event's period, or one more."""

    expected: NDArray[np.float64]  # Events: rows x periods.
    least_events: float  # Expected on each side of a split. Above 0.


class Trees(NamedTuple):
    """Nodes, tree after tree. A row goes to `child` if x <= threshold, else to `child + 1`."""

    root: NDArray[np.int32]
    feature: NDArray[np.int32]  # -1 at leaves, as is `child`.
    threshold: NDArray[np.float64]
    child: NDArray[np.int32]
    depth: NDArray[np.int32]
    size: NDArray[np.int32]
    weight: NDArray[np.float32]
    # Class shares, or mean events and expected ones. At inner nodes too.
    value: NDArray[np.float64]

    def routes(self) -> Routes:
        return Routes.of(self.feature, self.threshold, self.child, self.child + 1)

    def leaves(self, X: NDArray[np.float64]) -> NDArray[np.int64]:
        """The node that each row ends in (trees x rows)."""
        return walking.leaves(self.routes(), X, self.root)

    def votes(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """The leaves' values, summed over the trees."""
        votes, routes = np.zeros((len(X), self.value.shape[1])), self.routes()
        for run in batches(len(self.root), len(X)):
            votes += self.value.take(walking.leaves(routes, X, self.root[run]), axis=0).sum(axis=0)
        return votes

    def cut(self, n_trees: int, max_depth: int, min_split: int) -> "Trees":
        """The trees that stricter limits would have grown."""
        end = self.root[n_trees] if n_trees < len(self.root) else len(self.child)
        # Depth rises and size falls along a path, so a node that splits has ancestors that do.
        splits = (self.child >= 0) & (self.depth < max_depth) & (self.size >= min_split)
        splits[end:] = False
        kept = np.zeros(len(splits), bool)
        kept[self.root[:n_trees]] = kept[self.child[splits]] = kept[self.child[splits] + 1] = True
        position = np.cumsum(kept, dtype=np.int32) - 1
        return Trees(
            position[self.root[:n_trees]],
            np.where(splits, self.feature, -1)[kept],
            np.where(splits, self.threshold, 0)[kept],
            np.where(splits, position[self.child], -1)[kept],
            self.depth[kept],
            self.size[kept],
            self.weight[kept],
            self.value[kept],
        )

    def to_node(self) -> nodes.Trees:
        """The node that gives the mean of the leaves' values."""
        splits = self.child >= 0
        return nodes.Trees(
            roots=self.root,
            feature=np.maximum(self.feature, 0),
            threshold=self.threshold,
            left=self.child,
            right=np.where(splits, self.child + 1, -1),
            values=np.where(splits[:, None], 0, self.value / len(self.root)),
        )

    def importances(self, n_features: int) -> NDArray[np.float64]:
        """Each column's share of a tree's fall in Gini impurity, averaged over the trees."""
        purity = self.weight * np.einsum("ij,ij->i", self.value, self.value)
        splits = np.flatnonzero(self.child >= 0)
        left = self.child[splits]
        gain = np.maximum(purity[left] + purity[left + 1] - purity[splits], 0)
        tree = np.searchsorted(self.root, splits, side="right") - 1
        gain /= np.maximum(np.bincount(tree, gain), np.finfo(float).tiny)[tree]
        total = np.bincount(self.feature[splits], gain, minlength=n_features).astype(float)
        return total / (total.sum() or 1)


def batches(n_trees: int, n_rows: int, n_threads: int = 1) -> Iterator[slice]:
    """Runs of trees, short enough that a trees x rows array stays small."""
    step = max(1, min(_CELLS_AT_ONCE // n_rows, ceil(n_trees / n_threads)))
    return (slice(first, min(first + step, n_trees)) for first in range(0, n_trees, step))


class Plan(NamedTuple):
    """All that growing needs. Of the seeds, tree i depends on `seeds[i]` alone."""

    bins: Bins
    sample: Sample
    n_classes: int
    rules: Rules
    seeds: NDArray[np.uint64]
    n_draws: int | None  # Of units, by each tree. None takes every unit once.
    hazards: Hazards | None = None

    def draws(self, trees: slice) -> NDArray[np.int32]:
        """How often each of these trees takes each unit."""
        seeds = self.seeds[trees]
        shape = (len(seeds), self.sample.unit.max() + 1)
        if self.n_draws is None:
            return np.ones(shape, np.int32)
        draws = np.zeros(shape, np.int32)
        growing.draw_units(seeds, self.n_draws, draws)
        return draws

    def grow_all(self, n_threads: int) -> Trees:
        """Grow every tree."""
        runs = list(batches(len(self.seeds), len(self.sample.y), n_threads))
        if n_threads == 1:
            return join([self.grow(run) for run in runs])
        with ThreadPoolExecutor(n_threads) as pool:
            return join(list(pool.map(self.grow, runs)))

    def out_of_bag_votes(
        self, trees: Trees, X: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """For each training row, the trees that did not draw its unit: their votes and number."""
        votes, n_trees = np.zeros((len(X), trees.value.shape[1])), np.zeros(len(X), np.int64)
        routes = trees.routes()
        for run in batches(len(self.seeds), len(X)):
            tree, rows = np.nonzero(self.draws(run).take(self.sample.unit, axis=1) == 0)
            rows = rows.copy()  # Side by side in memory.
            leaves = walking.descend(routes, X, rows, trees.root[run][tree])
            for output, values in enumerate(trees.value[leaves].T):
                votes[:, output] += np.bincount(rows, values, len(X))
            n_trees += np.bincount(rows, minlength=len(X))
        return votes, n_trees

    def grow(self, trees: slice) -> Trees:
        """Grow these trees."""
        bins, sample, n_classes, rules = self.bins, self.sample, self.n_classes, self.rules
        seeds, draws = self.seeds[trees], self.draws(trees)
        n_features, n_rows = bins.codes.shape
        most_leaves = min(max(1, n_rows // rules.min_leaf), 2 ** min(rules.max_depth, 31))
        room = len(seeds) * 2 * most_leaves
        if self.hazards is None:
            hazards, number = None, "int64"
            row_width, bin_width, n_totals, n_values = 2, n_classes, n_classes, n_classes
        else:
            hazards, number, n_periods = tuple(self.hazards), "float64", n_classes - 1
            row_width, bin_width, n_totals, n_values = 4, 4, 2 * n_periods + 1, 2 * n_periods
        sums = (
            np.empty((n_rows, row_width), number),  # here
            np.empty(n_totals, number),  # total
            np.empty(n_totals, number),  # left
            np.zeros((MAX_BINS, bin_width), number),  # histogram
            np.zeros(MAX_BINS // 64, np.uint64),  # present
        )
        work = (
            sums,
            np.empty(n_rows, np.uint8),  # local
            np.arange(n_features, dtype=np.uint32),  # order
            np.empty(n_features, np.uint64),  # swaps
            np.empty(n_features, np.int64),  # constant_until
        )
        space = (
            np.empty(n_rows + 1, np.uint32),  # rows
            np.empty(n_rows + 1, np.uint32),  # spare
            np.empty(n_rows, np.int64),  # drawn_weight
            np.empty((n_rows + 1, 2), np.int64),  # stack
            np.empty(n_rows + 1, np.uint64),  # stack_seed
            work,
        )
        out = Trees(
            np.empty(len(seeds), np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.float64),
            np.empty(room, np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.float32),
            np.empty((room, n_values), np.float64),
        )
        n_nodes = growing.grow_trees(
            tuple(bins), tuple(sample), hazards, tuple(rules), seeds, draws, space, tuple(out)
        )
        return Trees._make(array[:n_nodes].copy() for array in out)


def join(parts: Sequence[Trees]) -> Trees:
    """Several sets of trees as one."""
    if len(parts) == 1:
        return parts[0]
    joined = Trees._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    first_node = first_tree = 0
    for part in parts:
        joined.root[first_tree : first_tree + len(part.root)] += first_node
        joined.child[first_node : first_node + len(part.child)][part.child >= 0] += first_node
        first_node += len(part.child)
        first_tree += len(part.root)
    return joined
