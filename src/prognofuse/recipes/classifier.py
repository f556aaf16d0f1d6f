"""What the recipes that learn classes share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from prognofuse.errors import InputError
from prognofuse.learn.core.classifier import RiskMixin
from prognofuse.learn.core.data import Floats, Training
from prognofuse.outcomes.target import CLASSES, Target
from prognofuse.recipes.base import Recipe


class ClassRecipe(RiskMixin, Recipe):
    """A recipe as a scikit-learn classifier. The model that `_fit` returns has `predict_proba`.

    Attributes
    ----------
    classes_ : ndarray
    """

    learns_from = (CLASSES,)

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's risk of each class in `classes_`. Columns are matched by name."""
        return self.predict_target(X)

    def _learn(self, X: Any, y: Any, groups: ArrayLike | None) -> Training:
        labels = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise InputError("recipe.empty_outcome")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("recipe.one_class")
        return super()._learn(X, codes, groups)

    def _fit_chances(self, training: Training, chances: Floats) -> Any:
        """Fit to two classes that were drawn by these `chances`, or to those, if the recipe can."""
        return self._fit(training)

    def _target(self) -> Target:
        return Target.of_classes(map(str, self.classes_))

    def _count_outcomes(self, y: Any) -> list[int]:
        return np.bincount(y).tolist()

    def _predict(self, model: Any, rows: Floats) -> Floats:
        risks = np.asarray(model.predict_proba(rows), dtype=np.float64)
        return risks / risks.sum(axis=1, keepdims=True)


def resampled_size(resampling: str, counts: Sequence[int]) -> int:
    """The rows that classes of these sizes come to, once they are balanced."""
    if resampling == "none":
        return sum(counts)
    return len(counts) * (min(counts) if resampling == "random-under" else max(counts))
