"""Balance the classes with imbalanced-learn's samplers, keeping categories valid."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Literal, Self, get_args

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from prognofuse.learn.core.classifier import read_training

Method = Literal[
    "none", "random-over", "random-under", "smote", "borderline-smote", "adasyn", "smote-tomek"
]
_DANGER_NEIGHBOURS = 10


@dataclass(eq=False, repr=False)
class Resampler(BaseEstimator):
    """Make the classes equally large. A step for a pipeline, after preparation and selection.

    A synthetic row lies between two real ones. In every column with only two values it takes the
    value of the nearer of them, so yes-or-no answers and one-hot coded categories stay valid,
    however they are scaled and whichever of their columns were selected.

    Borderline-SMOTE and ADASYN make nothing for a class that has no rows near the border; plain
    SMOTE then fills it. If a class has a single row, rows are copied instead.

    Parameters
    ----------
    method : str, default="smote"
        One of "none", "random-over", "random-under", "smote", "borderline-smote", "adasyn" and
        "smote-tomek" (SMOTE, then both rows of every Tomek link are removed).
    k_neighbors : int, default=5
        Neighbours to interpolate towards; fewer if the smallest class requires it.
    max_rows : int, optional
        Oversampling stops short of balance rather than pass this many rows in all.
    random_state : int, optional

    Attributes
    ----------
    class_counts_ : ndarray of shape (n_classes,)
        Rows of each class after resampling. No row is stored.
    """

    method: Method = "smote"
    _: KW_ONLY
    k_neighbors: int = 5
    max_rows: int | None = None
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Resample, and keep only the resulting class counts."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """Return the balanced rows and their labels."""
        if self.method not in get_args(Method):
            choices = ", ".join(get_args(Method))
            raise ValueError(f"method must be one of {choices}; got {self.method!r}.")
        check_scalar(self.k_neighbors, "k_neighbors", Integral, min_val=1)
        rows, codes, _ = read_training(self, X, y)

        if self.method == "random-under":
            sampler = RandomUnderSampler(random_state=self.random_state)
            rows, codes = sampler.fit_resample(rows, codes)
        elif self.method != "none":
            rows, codes = self._oversample(rows, codes)
        if self.method == "smote-tomek":
            rows, codes = _without_tomek_links(rows, codes)
        self.class_counts_ = np.bincount(codes)
        return rows, self.classes_[codes]

    def _oversample(self, X: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
        counts = np.bincount(y)
        k = int(min(self.k_neighbors, counts.min() - 1))
        size = counts.max()
        while self.max_rows and size and np.maximum(counts, size).sum() > self.max_rows:
            size -= 1
        targets = {label: size for label, count in enumerate(counts) if count < size}
        if targets and (self.method == "random-over" or k == 0):
            copier = RandomOverSampler(sampling_strategy=targets, random_state=self.random_state)
            return copier.fit_resample(X, y)

        rows, labels = [X], [y]
        for label in targets:
            made = self._synthesise(X, y, {label: size}, k)
            rows.append(_with_valid_categories(made, X))
            labels.append(np.full(len(made), label))
        return np.vstack(rows), np.concatenate(labels)

    def _synthesise(self, X: NDArray, y: NDArray, target: dict[int, int], k: int) -> NDArray:
        """New rows for the one class in ``target``."""
        common: dict[str, Any] = {"sampling_strategy": target, "random_state": self.random_state}
        rows = X  # A sampler returns the real rows, and then those that it made.
        if self.method == "borderline-smote":
            m = min(_DANGER_NEIGHBOURS, len(y) - 1)
            rows, _ = BorderlineSMOTE(k_neighbors=k, m_neighbors=m, **common).fit_resample(X, y)
        elif self.method == "adasyn":
            # ADASYN raises these when no row is near the border, or its quotas all round to 0.
            with suppress(RuntimeError, ValueError):
                rows, _ = ADASYN(n_neighbors=k, **common).fit_resample(X, y)
        if len(rows) == len(X):
            rows, _ = SMOTE(k_neighbors=k, **common).fit_resample(X, y)
        return rows[len(X) :]


def _with_valid_categories(made: NDArray, real: NDArray) -> NDArray:
    low, high = real.min(axis=0), real.max(axis=0)
    two_valued = np.all((real == low) | (real == high), axis=0)
    return np.where(two_valued, np.where(made > (low + high) / 2, high, low), made)


def _without_tomek_links(X: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
    """Remove mutual nearest neighbours of unlike class, unless a class would vanish."""
    rows, labels = TomekLinks(sampling_strategy="all").fit_resample(X, y)
    return (rows, labels) if len(np.unique(labels)) == y.max() + 1 else (X, y)
