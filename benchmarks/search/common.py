"""Data and timing for these benchmarks."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.models.cohorts import load
from prognofuse.learn.core.encoding import Encoder
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.search import Integers

SWARM_SPACE = {
    "n_estimators": Integers(10, 200),
    "max_depth": Integers(2, 20),
    "min_samples_leaf": Integers(1, 60),
    "min_samples_split": Integers(2, 60),
}


def cpu_seconds(function: Callable, *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def whole_cohort(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Complete, scaled numbers. For timing only: nothing is held out."""
    data = load(name)
    encoder = Encoder.learn(data.frame, data.views)
    return Preparation(encoder.layout).fit_transform(encoder(data.frame)), data.y


def corner(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of `heart_attack`, and its columns with the most distinct values."""
    X, y = whole_cohort("heart_attack")
    richest = np.argsort([-len(np.unique(column)) for column in X.T], kind="stable")
    return X[:n_rows, richest[:n_columns]], y[:n_rows]


def prepared_folds(name: str):
    """Yield (X, y, groups, new X, new y), prepared by the training rows of each of five folds."""
    data = load(name)
    for train, test in data.folds(0):
        encoder = Encoder.learn(data.frame.iloc[train], data.views)
        X, new = encoder(data.frame.iloc[train]), encoder(data.frame.iloc[test])
        prepare = Preparation(encoder.layout).fit(X).transform
        groups = None if data.groups is None else data.groups[train]
        yield prepare(X), data.y[train], groups, prepare(new), data.y[test]
