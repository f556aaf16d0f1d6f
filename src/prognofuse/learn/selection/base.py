"""What all selectors share: validation, constant columns and the fallback."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from prognofuse.learn.core.classifier import read_training

FALLBACK_SIZE = 3


class Selector(SelectorMixin, BaseEstimator):
    """Base of the selectors; a subclass implements ``_choose``.

    Attributes
    ----------
    support_ : ndarray of shape (n_features_in_,)
        True for kept columns. A constant column is kept only if no column varies.
    fell_back_ : bool
        True if the method kept nothing, so that the three columns most correlated with the
        outcome were kept instead.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose columns from the training rows; inner splits keep each group together."""
        X, y, groups = read_training(self, X, y, groups)
        varying = np.ptp(X, axis=0) > 0
        kept = np.asarray(self._choose(X, y, groups), dtype=np.intp)
        kept = kept[varying[kept]]

        self.fell_back_ = len(kept) == 0
        if self.fell_back_:
            relevance = np.where(varying, outcome_correlation(X, y), -1)
            kept = best_first(relevance)[: np.clip(varying.sum(), 1, FALLBACK_SIZE)]
        self.support_ = np.isin(np.arange(X.shape[1]), kept)
        return self

    @abstractmethod
    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> ArrayLike:
        """Return the indices of the columns to keep. ``y`` holds codes from 0."""

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def best_first(scores: NDArray) -> NDArray[np.intp]:
    """Indices by falling score; of equal scores, the earlier comes first."""
    return np.argsort(-scores, kind="stable")


def standardised(X: NDArray) -> NDArray:
    """Columns with mean 0 and variance 1; constant columns become 0."""
    return (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)


def outcome_correlation(X: NDArray, y: NDArray) -> NDArray:
    """Each column's largest absolute correlation with one class against the rest."""
    indicators = np.eye(y.max() + 1)[y]
    return np.abs(standardised(X).T @ standardised(indicators)).max(axis=1) / len(y)
