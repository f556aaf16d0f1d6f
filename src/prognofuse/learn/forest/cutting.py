"""Held-out risks of many forests, from few that are grown."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.candidates import PreparedFold, Settings
from prognofuse.learn.core.data import Floats
from prognofuse.learn.forest import kernels
from prognofuse.learn.forest.binning import Bins, bin_columns
from prognofuse.learn.forest.trees import batches, join

if TYPE_CHECKING:
    from prognofuse.learn.forest.classifier import Forest

LIMITS = ("n_estimators", "max_depth", "min_samples_split")
MEMORY_BYTES = 384 * 2**20

_Limits = tuple[int, int, int]


class _Grown(NamedTuple):
    limits: _Limits
    paths: list[tuple[NDArray[Any], ...]]  # One for each fold, as `add_cut_votes` takes them.
    n_bytes: int


class CutForests:
    """Predict each fold's held-out rows for candidate settings of `forest`.

    Candidates that differ only in `LIMITS` share one forest per fold, grown within the limits of
    `forest` (or looser ones, if a candidate asks). Only its shape, its class shares and the leaf
    of each held-out row are kept. Past `MEMORY_BYTES`, the forest unused for longest is dropped.
    """

    def __init__(self, forest: Forest, folds: Sequence[PreparedFold]) -> None:
        self.forest, self.folds = forest, folds
        self.n_grown = 0
        self._grown: OrderedDict[str, _Grown] = OrderedDict()
        self._limits = forest.limits()
        self._n_classes = int(folds[0].y.max()) + 1
        self._bins = [bin_columns(fold.X) for fold in folds]
        self._ends = np.cumsum([len(fold.held_out) for fold in folds]).tolist()
        self._stop = np.empty(2 * max(len(fold.y) for fold in folds), np.uint32)

    def __call__(self, candidates: Sequence[Settings]) -> Iterator[Floats]:
        for settings in candidates:
            forest = copy(self.forest)
            if not settings.keys() <= vars(forest).keys():
                forest.set_params(**settings)  # Raises, and lists the valid names.
            forest.__dict__.update(settings)  # Thousands of times, so not by `set_params`.
            limits = forest.limits()
            key = repr([item for item in settings.items() if item[0] not in LIMITS])
            paths = self._paths(key, forest, limits)
            votes = np.zeros((self._ends[-1], self._n_classes))
            for fold, start, end in zip(paths, [0, *self._ends], self._ends, strict=False):
                kernels.add_cut_votes(fold, limits, self._stop, votes[start:end])
            yield votes / limits[0]

    def _paths(self, key: str, forest: Forest, limits: _Limits) -> list[tuple[NDArray[Any], ...]]:
        self._limits = _loosest(self._limits, limits)
        grown = self._grown.pop(key, None)
        if grown is None or _loosest(grown.limits, limits) != grown.limits:
            forest.set_params(**dict(zip(LIMITS, self._limits, strict=True)))
            paths = [self._grow(forest, *pair) for pair in zip(self.folds, self._bins, strict=True)]
            n_bytes = sum(array.nbytes for fold in paths for array in fold)
            grown = _Grown(self._limits, paths, n_bytes)
            self.n_grown += 1
            room = MEMORY_BYTES - n_bytes
            while self._grown and sum(kept.n_bytes for kept in self._grown.values()) > room:
                self._grown.popitem(last=False)
        self._grown[key] = grown
        return grown.paths

    def _grow(self, forest: Forest, fold: PreparedFold, bins: Bins) -> tuple[NDArray[Any], ...]:
        plan = forest.plan(fold.X, fold.y, self._n_classes, groups=fold.groups, bins=bins)
        trees = join([plan.grow(run) for run in batches(len(plan.seeds), len(fold.y))])
        root = np.append(trees.root, len(trees.child))
        child = np.maximum(trees.child - np.repeat(trees.root, np.diff(root)), 0)
        leaves = trees.leaves(np.ascontiguousarray(fold.held_out)) - trees.root[:, None]
        small = np.uint16 if len(self._stop) < 2**16 else np.uint32
        shape = (array.astype(small) for array in (child, trees.depth, trees.size))
        return root, *shape, trees.value, leaves.astype(small)


def _loosest(a: _Limits, b: _Limits) -> _Limits:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2])
