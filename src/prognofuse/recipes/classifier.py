"""What the recipes that learn classes share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from prognofuse.errors import InputError
from prognofuse.learn.core.classifier import RiskMixin
from prognofuse.learn.core.data import Floats, Training
from prognofuse.outcomes.target import CLASSES, Target
from prognofuse.predictor.nodes import Node, shift_odds
from prognofuse.recipes.base import Recipe


class ClassRecipe(RiskMixin, Recipe):
    """A recipe as a scikit-learn classifier. The model that `_fit` returns has `predict_proba`.

    Attributes
    ----------
    classes_ : ndarray
    odds_factors_ : ndarray of shape (n_classes,)
        Each class's mean censoring weight. Multiplying its odds by this undoes the loss of the
        patients who were censored early.
    """

    learns_from = (CLASSES,)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        censoring_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from the training rows.

        Inner splits keep the rows of one of `groups` together. `censoring_weight` holds inverse
        probabilities of being followed to the horizon; risks are calibrated to the weighted rate.
        """
        self._learn(X, y, groups, censoring_weight)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's risk of each class in `classes_`. Columns are matched by name."""
        return self.predict_target(X)

    def to_node(self) -> Node:
        node = super().to_node()
        if np.ptp(self.odds_factors_) == 0:
            return node
        return shift_odds(node, np.log(self.odds_factors_))

    def _learn(
        self, X: Any, y: Any, groups: ArrayLike | None, censoring_weight: ArrayLike | None = None
    ) -> Training:
        labels = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise InputError("recipe.empty_outcome")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("recipe.one_class")

        weights = np.ones(len(codes))
        if censoring_weight is not None:
            weights = np.asarray(censoring_weight, dtype=np.float64)
        check_consistent_length(codes, weights)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError("recipe.bad_weight")
        self.odds_factors_ = np.bincount(codes, weights) / np.bincount(codes)
        return super()._learn(X, codes, groups)

    def _target(self) -> Target:
        return Target.of_classes(map(str, self.classes_))

    def _count_outcomes(self, y: Any) -> list[int]:
        return np.bincount(y).tolist()

    def _predict(self, model: Any, rows: Floats) -> Floats:
        risks = np.asarray(model.predict_proba(rows), dtype=np.float64) * self.odds_factors_
        return risks / risks.sum(axis=1, keepdims=True)


def resampled_size(resampling: str, counts: Sequence[int]) -> int:
    """The rows that classes of these sizes come to, once they are balanced."""
    if resampling == "none":
        return sum(counts)
    return len(counts) * (min(counts) if resampling == "random-under" else max(counts))
