"""What all recipes share: raw tables in, risks and a model file out."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Integers, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Encoder, Views
from prognofuse.learn.core.export import to_node
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import shift_odds
from prognofuse.tables import Column


class Variant(NamedTuple):
    """A fitted model for one row (and column) of a table of comparisons.

    `model` has `predict_proba` for the encoded matrix, and `seconds` is its CPU time to fit.
    """

    table: str
    row: str
    model: Any
    column: str = ""
    seconds: float = 0.0


class Comparison(NamedTuple):
    """A variant's risks for new rows."""

    table: str
    row: str
    column: str
    risks: Floats
    seconds: float


class Recipe(ClassifierMixin, BaseEstimator):
    """A named model, as a scikit-learn classifier of raw tables.

    Parameters
    ----------
    views : mapping of str to list of str, default=None
        Each view's columns. Other columns are ignored. By default all are one view.
    random_state : int, default=None

    Attributes
    ----------
    classes_ : ndarray
    model_ : estimator
        The fitted model, which reads the encoded matrix.
    fit_seconds_ : float
        CPU time of the fit.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    source: ClassVar[str] = ""

    def __init__(self, *, views: Views | None = None, random_state: int | None = None) -> None:
        self.views = views
        self.random_state = random_state

    def _fit(self, training: Training) -> Any:
        """Return a fitted model that has `predict_proba` and that `to_node` can export."""
        raise NotImplementedError

    def _fit_variants(self, training: Training) -> list[Variant]:
        """Fit the comparisons. This follows `_fit`, and may reuse the parts of `model_`."""
        return []

    def diagnostics(self) -> Diagnostics:
        """What the fit chose, for the report."""
        return Diagnostics()

    def check_size(self, n_rows: int, n_columns: int, class_counts: Sequence[int]) -> None:
        """Raise InputError if the recipe cannot be fitted here to training rows of this size."""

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
        rows = self._encode(X)
        return self._risks(self.model_, rows)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def compare(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None,
        censoring_weight: ArrayLike | None,
        new: Any,
    ) -> list[Comparison]:
        """Fit the recipe just as `fit` does, then its variants, and give their risks for `new`."""
        variants = self._fit_variants(self._learn(X, y, groups, censoring_weight))
        rows = self._encode(new)
        return [
            Comparison(v.table, v.row, v.column, self._risks(v.model, rows), v.seconds)
            for v in variants
        ]

    def to_model(
        self, columns: Mapping[str, Column] | None = None, classes: Sequence[str] | None = None
    ) -> Model:
        """Return the fit as plain arrays.

        `columns` and `classes` restore how the source files were read, if the recipe was fitted
        to a cohort's clean values and class positions.
        """
        check_is_fitted(self)
        root = to_node(self.model_)
        inputs = dict(self.encoder_.columns)
        for key, column in (columns or {}).items():
            rule = column.rule.model_copy(update={"levels": inputs[key].rule.levels})
            inputs[key] = column.model_copy(update={"rule": rule})
        return Model.model_validate(
            {
                "recipe": self.name,
                "columns": inputs,
                "classes": list(map(str, self.classes_ if classes is None else classes)),
                "ranges": self.ranges_,
                "root": shift_odds(root, np.log(self.tilt_)) if np.ptp(self.tilt_) else root,
            }
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `prognofuse.load_model` and `prognofuse predict` open."""
        self.to_model().save(path)

    def _learn(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None, weight: ArrayLike | None
    ) -> Training:
        start = time.process_time()
        self._check_parameters()
        frame = self._frame(X, reset=True)
        self.classes_, codes = _class_codes(y)
        check_consistent_length(frame, codes, groups, weight)
        self.tilt_ = _mean_weights(codes, weight)
        self.encoder_ = Encoder.learn(frame, self.views)
        self.check_size(len(frame), len(self.encoder_.columns), np.bincount(codes).tolist())
        rows = self.encoder_(frame)
        self.ranges_ = self.encoder_.ranges(rows)
        _require_squarable(self.ranges_)
        seed = int(check_random_state(self.random_state).randint(2**30))
        training = Training(rows, codes, _group_codes(groups), self.encoder_.layout, seed)
        self.model_ = self._fit(training)
        self.fit_seconds_ = time.process_time() - start
        return training

    def _check_parameters(self) -> None:
        for name, adapter in _parameter_types(type(self).__init__).items():
            try:
                adapter.validate_python(value := getattr(self, name))
            except ValidationError as error:
                raise InputError(
                    f'The parameter "{name}" of {self.name} cannot be {value!r}.\n'
                    f"{error.errors()[0]['msg']}."
                ) from None

    def _risks(self, model: Any, rows: Floats) -> Floats:
        risks = np.asarray(model.predict_proba(rows), dtype=np.float64) * self.tilt_
        return risks / risks.sum(axis=1, keepdims=True)

    def _encode(self, X: Any) -> Floats:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        return self.encoder_(frame)

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A data frame as it is; a numeric array under the training columns' names."""
        if not isinstance(X, pd.DataFrame):
            rows = validate_data(self, X, ensure_all_finite="allow-nan", reset=reset)
            return pd.DataFrame(rows, columns=getattr(self, "feature_names_in_", None))
        if reset:
            self.n_features_in_ = X.shape[1]
            self.feature_names_in_ = np.array(list(map(str, X.columns)), dtype=object)
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@cache
def _parameter_types(constructor: Any) -> dict[str, TypeAdapter[Any]]:
    """A recipe's own parameters, which its constructor's annotations constrain."""
    hints = get_type_hints(constructor, include_extras=True)
    own = hints.keys() - {"views", "random_state", "return"}
    return {name: TypeAdapter(hints[name]) for name in sorted(own)}


def _require_squarable(ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, ends in ranges.items():
        if abs(largest := max(ends, key=abs)) > 1e150:
            raise InputError(
                f'The column "{name}" holds {largest:g}, which is too large to compute with.\n'
                "Correct it, take its logarithm, or leave the column out."
            )


def _class_codes(y: ArrayLike) -> tuple[np.ndarray, Integers]:
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError("The outcome y is empty (NaN) in some rows. Leave those rows out.")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("The outcome has only one class, so there is nothing to predict.")
    return classes, codes


def _group_codes(groups: ArrayLike | None) -> Integers | None:
    if groups is None:
        return None
    codes = pd.factorize(column_or_1d(groups))[0]
    if (codes < 0).any():
        raise InputError("The group is empty in some rows. Give every row its group.")
    return codes


def _mean_weights(y: Integers, weight: ArrayLike | None) -> Floats:
    """The factor on each class's odds that undoes the loss of patients censored early."""
    weights = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError("Every censoring weight must be a number above 0.")
    return np.bincount(y, weights) / np.bincount(y)
