"""Input checks and class labels, shared by the estimators."""

from abc import ABCMeta, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.predictor.model import in_steps
from prognofuse.predictor.nodes import Node


def read_training(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    allow_nan: bool = False,
) -> tuple[NDArray, NDArray[np.intp], NDArray | None]:
    """Check training data, set ``classes_``, and return arrays with classes coded from 0."""
    finite = "allow-nan" if allow_nan else True
    rows, labels = validate_data(estimator, X, y, dtype=np.float64, ensure_all_finite=finite)
    check_classification_targets(labels)
    estimator.classes_, codes = np.unique(labels, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError(f"{type(estimator).__name__} needs two or more classes; got one class.")
    if groups is None:
        return rows, codes, None
    if np.shape(groups) != codes.shape:
        raise ValueError(f"groups must have one entry for each of the {len(codes)} rows.")
    return rows, codes, np.asarray(groups)


def against_the_rest(y: NDArray) -> NDArray[np.bool_]:
    """One row of yes-or-no outcomes for each class; two classes need only the second's."""
    outcomes = y == np.arange(y.max() + 1)[:, None]
    return outcomes[1:] if len(outcomes) == 2 else outcomes


class RiskMixin(ClassifierMixin):
    """Gives ``predict`` to a classifier that has ``predict_proba``."""

    classes_: NDArray

    def predict(self, X: ArrayLike) -> NDArray:
        """Each row's likeliest class."""
        risks = self.predict_proba(X)
        return self.classes_[risks.argmax(axis=1)]


class RiskClassifier(RiskMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier that takes groups; a subclass implements ``_fit`` and ``_risks``."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from the training rows; inner splits keep each group together."""
        self._fit(*read_training(self, X, y, groups, allow_nan=self._allows_nan()))
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Each row's risk of each class."""
        check_is_fitted(self)
        finite = "allow-nan" if self._allows_nan() else True
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite=finite, reset=False)
        return self._risks(rows)

    def _allows_nan(self) -> bool:
        """True where a step of the classifier's own may fill in missing values."""
        return False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_nan()
        return tags

    @abstractmethod
    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        """Learn from checked arrays; ``y`` holds codes from 0."""

    @abstractmethod
    def _risks(self, X: NDArray) -> NDArray:
        """Risks of checked rows."""


class NodeClassifier(RiskClassifier):
    """A classifier whose ``_fit`` sets ``node_``, so that it predicts as the model file does."""

    node_: Node

    def _risks(self, X: NDArray) -> NDArray:
        return in_steps(self.node_, X)

    def to_node(self) -> Node:
        """The fitted model as plain arrays."""
        return self.node_
