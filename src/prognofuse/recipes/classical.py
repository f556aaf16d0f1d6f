"""`classical`: unpenalised logistic or Cox regression, whose ratios have intervals."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, ValidationError, WrapValidator

from prognofuse.errors import InputError
from prognofuse.learn.classical.estimator import (
    LEAST_EVENTS_PER_PARAMETER,
    SCREEN_P,
    ClassicalRegression,
    Selection,
)
from prognofuse.learn.classical.names import column_meant, columns_meant
from prognofuse.learn.classical.terms import Term, knots_asked, level_meant
from prognofuse.learn.core.data import Floats, Layout, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.encoding import Encoder
from prognofuse.messages import Fix, Message, label, message
from prognofuse.messages.validation import suggest_choice
from prognofuse.outcomes.target import TIME_TO_EVENT
from prognofuse.recipes.base import Reading, Recipe
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import with_parameters
from prognofuse.settings import listed

MOST_PARAMETERS = 300

Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Names = Annotated[list[Text], BeforeValidator(listed)]


def _checked_knots(given: object, validate: Callable[[object], Any]) -> Any:
    """One message serves both forms, where pydantic would explain only the first."""
    with suppress(ValidationError):
        knots = validate(given)
        if isinstance(knots, int) or len(set(knots)) == len(knots):
            return knots
    raise InputError("classical.bad_knots", given=listed(given))


Knots = Annotated[
    Annotated[int, Field(ge=3, le=7)] | Annotated[list[float], Field(min_length=3, max_length=7)],
    WrapValidator(_checked_knots),
]


@with_parameters
class ClassicalSettings(Recipe):
    """The parameters of a recipe that ends in a `ClassicalRegression`, and what it reports."""

    selection: Selection = "none"
    screen_p: Annotated[float, Field(gt=0, lt=1)] = SCREEN_P
    forced: Names | None = None
    splines: dict[str, Knots] | Names | None = None
    reference: dict[str, Text] | None = None

    def _regression(self, layout: Layout, encoder: Encoder, seed: int = 0) -> ClassicalRegression:
        """An unfitted regression of the columns in the layout's views."""
        meant, asked = partial(column_meant, encoder.layout), knots_asked(self.splines or ())
        splines = {meant("splines", name): knots for name, knots in asked.items()}
        for name in splines:
            if encoder.columns[name].rule.levels:
                raise InputError("classical.spline_of_category", parameter="splines", column=name)
        return ClassicalRegression(
            layout=layout,
            levels={name: column.rule.levels for name, column in encoder.columns.items()},
            reference={meant("reference", k): level for k, level in (self.reference or {}).items()},
            splines=splines,
            selection=self.selection,
            screen_p=self.screen_p,
            forced=columns_meant(encoder.layout, "forced", self.forced),
            random_state=seed,
        )

    def _width(self, layout: Layout, table: Reading) -> int:
        """The coefficients of the layout's columns, splines included, before any selection."""
        regression = self._regression(layout, table.encoder)
        terms = regression.usable_terms(table.rows)[0] if layout.views else []
        _check_terms(regression, terms, table.rows)
        return sum(term.width for term in terms)

    def _overload(
        self, layout: Layout, table: Reading, counts: Sequence[int], extra: int = 0
    ) -> Message | None:
        """Why the layout's columns and `extra` terms are more than these patients can bear."""
        n = (len(counts) - 1) * (self._width(layout, table) + extra)
        events = counts[1] if TIME_TO_EVENT in self.learns_from else min(counts)
        if n > MOST_PARAMETERS:
            return message("classical.too_wide", n=n, most=MOST_PARAMETERS)
        if n > (most := events // LEAST_EVENTS_PER_PARAMETER):
            return message("classical.too_few_events", n=n, events=events, most=most)
        return None

    def _describe(self, regression: ClassicalRegression) -> Diagnostics:
        n_parameters = regression.models_[0].fit.slopes.size
        found = Diagnostics(settings={label("label.n_parameters"): n_parameters})
        if self.selection != "none":
            found.selected[label("label.selected_terms")] = [t.name for t in regression.terms_]
        if any(model.fit.firth for model in regression.models_):
            found.notes.append(label("label.firth"))
        return found


class Classical(ClassicalSettings):
    """Regression on the joined views, for either kind of outcome."""

    name = "classical"

    def check_size(self, n_rows: int, n_columns: int, counts: Sequence[int]) -> None:
        if n_columns > MOST_PARAMETERS:
            self._refuse(message("classical.too_wide", n=n_columns, most=MOST_PARAMETERS))

    def check_study(self, frame: pd.DataFrame, counts: Sequence[int]) -> None:
        """Folds have fewer events than the cohort, so only the cohort is held to the limit."""
        table = self.read(frame)
        if why := self._overload(table.encoder.layout, table, counts):
            self._refuse(why)

    def count_parameters(self, frame: pd.DataFrame, n_classes: int) -> int:
        self.check_size(len(frame), frame.shape[1], ())
        table = self.read(frame)
        return self._width(table.encoder.layout, table)

    def _refuse(self, why: object) -> None:
        fix = Fix("models", "signature"), Fix("exclude")
        raise InputError("classical.too_many", why=why, setting="models", fix=fix)

    def _fit(self, training: Training) -> ClassicalRegression:
        regression = self._regression(training.layout, self.encoder_, training.seed)
        return regression.fit(training.X, training.y, training.groups)

    def diagnostics(self) -> Diagnostics:
        return self._describe(self.model_)

    def saved_diagnostics(self) -> Diagnostics:
        return replace(self.diagnostics(), regression=self.regression_tables())

    def regression_tables(self) -> dict[str, Any]:
        """Univariable and multivariable ratios, as in `regression` of results.json."""
        return self.model_.tables()


def _check_terms(regression: ClassicalRegression, terms: Sequence[Term], rows: Floats) -> None:
    """Refuse a reference that is no level, and knots that no patient's value lies between."""
    for term in terms:
        asked = (regression.reference or {}).get(term.name)
        if asked is not None and level_meant(term.levels.values(), asked) is None:
            hint = suggest_choice(asked, term.levels.values())
            raise InputError("classical.unknown_level", column=term.name, level=asked, hint=hint)
        values, knots = rows[:, term.column], term.knots.tolist()
        if knots and not np.any((knots[0] < values) & (values < knots[-1])):
            raise InputError("classical.knots_outside", column=term.name, knots=knots)


@with_parameters
class ClassicalLogistic(Classical, ClassRecipe):
    """Logistic regression; multinomial for more than two classes."""


RECIPE = ClassicalLogistic
