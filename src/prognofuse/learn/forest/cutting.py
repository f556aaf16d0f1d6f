"""Held-out risks of many forests, from few that are grown."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.data import Floats, Rows, Settings
from prognofuse.learn.forest import kernels
from prognofuse.learn.forest.binning import Bins, bin_columns
from prognofuse.learn.forest.settings import ForestSettings, Limits
from prognofuse.learn.forest.trees import batches, join

MEMORY_BYTES = 384 * 2**20

_Paths = tuple[NDArray[Any], ...]  # A fold's forest, as `add_cut_votes` takes it.


class _Grown(NamedTuple):
    limits: Limits
    paths: list[_Paths]
    n_bytes: int


class CutForests:
    """Predict each fold's held-out rows for candidate settings of `forest`.

    Candidates that differ only in `Limits` share one forest per fold, grown within the limits of
    `forest` (or looser ones, if a candidate asks). Only its shape, its class shares and the leaf
    of each held-out row are kept. Past `MEMORY_BYTES`, the forest unused for longest is dropped.
    """

    def __init__(self, forest: ForestSettings, folds: Sequence[tuple[Rows, Rows]]) -> None:
        self.forest, self.folds = forest, folds
        self.n_grown = 0
        self._grown: OrderedDict[str, _Grown] = OrderedDict()
        self._limits = forest.limits()
        self._n_classes = max(int(training.y.max()) for training, _ in folds) + 1
        self._bins = [bin_columns(training.X) for training, _ in folds]
        self._ends = np.cumsum([len(test.y) for _, test in folds]).tolist()
        self._stop = np.empty(2 * max(len(training.y) for training, _ in folds), np.uint32)

    def __call__(self, candidates: Sequence[Settings]) -> Iterator[Floats]:
        for settings in candidates:
            forest = copy(self.forest)
            if not settings.keys() <= vars(forest).keys():
                forest.set_params(**settings)  # Raises, and lists the valid names.
            forest.__dict__.update(settings)  # Thousands of times, so not by `set_params`.
            limits = forest.limits()
            key = repr([item for item in settings.items() if item[0] not in Limits._fields])
            paths = self._paths(key, forest, limits)
            votes = np.zeros((self._ends[-1], self._n_classes))
            for fold, start, end in zip(paths, [0, *self._ends], self._ends, strict=False):
                kernels.add_cut_votes(fold, tuple(limits), self._stop, votes[start:end])
            yield votes / limits.n_estimators

    def _paths(self, key: str, forest: ForestSettings, limits: Limits) -> list[_Paths]:
        self._limits = self._limits.loosest(limits)
        grown = self._grown.pop(key, None)
        if grown is None or grown.limits.loosest(limits) != grown.limits:
            forest.set_params(**self._limits._asdict())
            paths = [self._grow(forest, *pair) for pair in zip(self.folds, self._bins, strict=True)]
            n_bytes = sum(array.nbytes for fold in paths for array in fold)
            grown = _Grown(self._limits, paths, n_bytes)
            self.n_grown += 1
            room = MEMORY_BYTES - n_bytes
            while self._grown and sum(kept.n_bytes for kept in self._grown.values()) > room:
                self._grown.popitem(last=False)
        self._grown[key] = grown
        return grown.paths

    def _grow(self, forest: ForestSettings, fold: tuple[Rows, Rows], bins: Bins) -> _Paths:
        training, test = fold
        X, y, groups = training.X, training.y, training.groups
        plan = forest.plan(X, y, self._n_classes, groups=groups, bins=bins)
        trees = join([plan.grow(run) for run in batches(len(plan.seeds), len(y))])
        root = np.append(trees.root, len(trees.child))
        child = np.maximum(trees.child - np.repeat(trees.root, np.diff(root)), 0)
        leaves = trees.leaves(np.ascontiguousarray(test.X)) - trees.root[:, None]
        small = np.uint16 if len(self._stop) < 2**16 else np.uint32
        shape = (array.astype(small) for array in (child, trees.depth, trees.size))
        return root, *shape, trees.value, leaves.astype(small)
