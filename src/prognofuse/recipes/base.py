"""What all recipes share: raw tables in, predictions and a model file out."""

import math
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic_core import to_jsonable_python
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.errors import InputError, refuse_any, require_extra
from prognofuse.learn.core.data import Floats, Integers, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Encoder, Views
from prognofuse.learn.core.export import to_node
from prognofuse.learn.steps.base import ViewSteps, encoder_for, fit_view_steps
from prognofuse.messages import label, message
from prognofuse.messages.recipes import recipe_words
from prognofuse.outcomes.target import Target
from prognofuse.predictor import Model
from prognofuse.predictor.model import in_steps
from prognofuse.predictor.nodes import Node
from prognofuse.predictor.stages import without_unread_columns
from prognofuse.recipes.parameters import check_parameters, own_fields, with_parameters
from prognofuse.recipes.presentation import Presentation
from prognofuse.tables import Column
from prognofuse.tables.blocks import column_ranges
from prognofuse.tables.values.rules import with_counts

_LARGEST_VALUE = 1e150  # Sums of squares of larger ones overflow.


class Variant(NamedTuple):
    """A fitted model for one row (and column) of a table of comparisons, and its CPU time."""

    table: str
    row: str
    model: Any
    column: str = ""
    seconds: float = 0.0


class Comparison(NamedTuple):
    """A variant's predictions for new rows."""

    table: str
    row: str
    column: str
    risks: Floats
    seconds: float


class Reading(NamedTuple):
    """The encoder that a table teaches, the table's encoded rows, and its numbers' ranges."""

    encoder: Encoder
    rows: Floats
    ranges: dict[str, tuple[float, float]]


class _Description:
    """The catalogue's words for a recipe's kind of outcome, read when they are asked for."""

    def __init__(self, part: str) -> None:
        self.part = part

    def __get__(self, recipe: object, owner: type["Recipe"]) -> str:
        if said := recipe_words(owner.name, owner.learns_from[0], self.part):
            return label(said.code, **said.values)
        return owner.name if self.part == "title" else ""


@with_parameters
class Recipe(BaseEstimator):
    """A named model, as a scikit-learn estimator of raw tables.

    `views` lists each view's columns (by default all are one view), and `view_steps` the steps
    that a view passes through first. A subclass declares its own parameters as further fields.

    Attributes
    ----------
    model_ : estimator
        The fitted model, which reads the matrix that `view_steps_.layout` describes.
    fit_seconds_ : float
        CPU time of the fit.
    """

    name: ClassVar[str]
    learns_from: ClassVar[tuple[str, ...]]  # Kinds of outcome.
    always_compares: ClassVar[bool] = False  # Whether a study fits its variants unasked.
    max_rows: ClassVar[float] = math.inf
    extra: ClassVar[str | None] = None  # The optional dependencies that it needs.
    # For each parameter that can change the method itself, the values that `summary` describes.
    described: ClassVar[Mapping[str, Collection[Any]]] = {}
    presentation: ClassVar[Presentation] = Presentation()
    title = _Description("title")
    summary = _Description("summary")
    source = _Description("source")

    views: Views | None = None
    view_steps: ViewSteps | None = None
    random_state: int | None = None

    def _fit(self, training: Training) -> Any:
        """Return a fitted model that `to_node` can export."""
        raise NotImplementedError

    def _fit_variants(self, training: Training) -> list[Variant]:
        """Fit the comparisons. This follows `_fit`, and may reuse the parts of `model_`."""
        return []

    def diagnostics(self) -> Diagnostics:
        """What the fit chose, for the report."""
        return Diagnostics()

    def saved_diagnostics(self) -> Diagnostics:
        """`diagnostics`, with whatever is worth its cost only for the fit that a study saves."""
        return self.diagnostics()

    def out_of_fold_scores(self) -> dict[str, Floats]:
        """For each `Score` of the model, the training rows' values from fits that left them out."""
        return {}

    @classmethod
    def checked(cls, parameters: Mapping[str, Any], *, storable: bool = False) -> Self:
        """An unfitted recipe. With `storable`, only values that study.toml can hold will do."""
        return cls(**check_parameters(cls, parameters, storable))

    def own_parameters(self) -> dict[str, Any]:
        """The recipe's own parameters that have a value, as JSON."""
        values = sorted(check_parameters(type(self), self._given(), storable=False).items())
        return to_jsonable_python({name: value for name, value in values if value is not None})

    def departures(self) -> dict[str, Any]:
        """Those of `own_parameters` that change the method from what `summary` describes."""
        return {
            name: value
            for name, value in self.own_parameters().items()
            if name in self.described and value not in self.described[name]
        }

    def check_size(self, n_rows: int, n_columns: int, counts: Sequence[int]) -> None:
        """Raise InputError if the recipe cannot be fitted here to training rows of this size."""
        if self.extra:
            require_extra(self.extra)
        if n_rows > self.max_rows:
            raise InputError("recipe.too_many_rows", recipe=self.name, most=self.max_rows, n=n_rows)

    def check_study(self, frame: pd.DataFrame, counts: Sequence[int]) -> None:
        """Raise InputError if a study should not fit the recipe to this training cohort.

        `counts` are its patients with each outcome. A fit itself does not ask.
        """

    def count_parameters(self, frame: pd.DataFrame, n_classes: int) -> int | None:
        """A regression's candidate parameters in one equation. None if every column counts."""
        return None

    def read(self, frame: pd.DataFrame) -> Reading:
        """The table as a fit sees it. Raises InputError for columns or values that it refuses."""
        steps = self.view_steps or {}
        encoder = encoder_for(steps, frame, self.views)
        rows = encoder.training_rows(frame)
        ranges = encoder.ranges(rows)
        unknown = [view for view in steps if view not in encoder.layout.views]
        problems = [message("recipe.step_view_absent", view=view) for view in unknown]
        for name, ends in ranges.items():
            if abs(largest := max(ends, key=abs)) > _LARGEST_VALUE:
                problems.append(message("recipe.too_large", column=name, value=largest))
        refuse_any(problems)
        return Reading(Encoder(with_counts(encoder.columns, ranges), encoder.layout), rows, ranges)

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Learn from the training rows. Inner splits keep the rows of one of `groups` together."""
        self._learn(X, y, groups)
        return self

    def predict_target(self, X: Any) -> Floats:
        """Return a row of predictions for each row. Columns are matched by name."""
        rows = self._encode(X)
        return self._predict(self.model_, rows)

    def compare(
        self, new: Any, X: Any, y: Any, groups: ArrayLike | None = None, **outcome: Any
    ) -> list[Comparison]:
        """Fit the recipe just as `fit` does, then its variants, and predict `new` with each."""
        with self._converted_parameters():
            variants = self._fit_variants(self._learn(X, y, groups, **outcome))
        rows = self._encode(new)
        return [
            Comparison(v.table, v.row, v.column, self._predict(v.model, rows), v.seconds)
            for v in variants
        ]

    def to_node(self) -> Node:
        """The node that predicts from encoded rows."""
        check_is_fitted(self)
        return self.view_steps_.before(to_node(self.model_))

    def to_model(
        self, columns: Mapping[str, Column] | None = None, target: Target | None = None
    ) -> Model:
        """Return the fit as plain arrays.

        `columns` and `target` restore how the source files were read, if the recipe was fitted
        to a cohort's clean values and class positions.
        """
        root, inputs = self.to_node(), dict(self.encoder_.columns)
        for key, column in (columns or {}).items():
            if (levels := inputs[key].rule.levels) != column.rule.levels:
                rule = column.rule.model_copy(update={"levels": levels})
                column = replace(column, rule=rule)
            inputs[key] = column
        parts = {"columns": inputs, "target": target or self._target(), "ranges": self.ranges_}
        return Model.model_validate({"recipe": self.name, "root": root, **parts})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `prognofuse.load_model` and `prognofuse predict` open."""
        without_unread_columns(self.to_model()).save(path)

    def _learn(self, X: Any, y: Any, groups: ArrayLike | None) -> Training:
        start = time.process_time()
        with self._converted_parameters():
            frame = self._frame(X, reset=True)
            check_consistent_length(frame, y, groups)
            self.encoder_, rows, self.ranges_ = self.read(frame)
            self.check_size(len(rows), rows.shape[1], self._count_outcomes(y))
            codes = _group_codes(groups)
            steps = fit_view_steps(self.view_steps or {}, rows, self.encoder_, frame.index, codes)
            seed = int(check_random_state(self.random_state).randint(2**30))
            training = Training(steps.transform(rows), y, codes, steps.layout, seed)
            self.view_steps_ = steps
            self.model_ = self._fit(training)
        self.fit_seconds_ = time.process_time() - start
        return training

    def _target(self) -> Target:
        """What the fit predicts, as far as its own `y` tells."""
        raise NotImplementedError

    def _count_outcomes(self, y: Any) -> list[int]:
        """The rows with each outcome, where outcomes can be counted."""
        return []

    def _predict(self, model: Any, rows: Floats) -> Floats:
        return in_steps(to_node(model), rows)

    def _given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in own_fields(type(self))}

    @contextmanager
    def _converted_parameters(self) -> Iterator[None]:
        """`set_params` checks nothing, and scikit-learn forbids `fit` to change what it stored."""
        given = self._given()
        self.__dict__.update(check_parameters(type(self), given, storable=False))
        try:
            yield
        finally:
            self.__dict__.update(given)

    def _encode(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.view_steps_.transform(self.encoder_(self._frame(X, reset=False)))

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


def holds_too_large(values: Floats) -> bool:
    """Whether `Recipe.read` may refuse a table for the size of these numbers."""
    return bool((np.abs(column_ranges(values)) > _LARGEST_VALUE).any())


def _group_codes(groups: ArrayLike | None) -> Integers | None:
    if groups is None:
        return None
    codes = pd.factorize(column_or_1d(groups))[0]
    if (codes < 0).any():
        raise InputError("recipe.empty_group")
    return codes
