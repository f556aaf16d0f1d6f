"""What a model file records of its study: validated performance and cohort summaries."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from prognofuse.cohort import Cohort
from prognofuse.cohort.model import Comparator
from prognofuse.cohort.reading.extracted import ExtractedTable, extracted_tables
from prognofuse.errors import InputError
from prognofuse.labels.stored import DisplayNames
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.single_column import ColumnModel
from prognofuse.results import schema
from prognofuse.results.assessment import Assessment, CohortIncidence, assess, cohort_incidence
from prognofuse.results.patients.columns import Moments, levels_of
from prognofuse.results.patients.sketch import Sketch, patient_rows, sketch_of, sketched_columns
from prognofuse.results.patients.summary import left_out_columns
from prognofuse.results.schema.migrations import departures_in_format_1
from prognofuse.results.schema.tested.against import Reading
from prognofuse.results.withheld import Shareable, require_shareable
from prognofuse.tables import Column, encode


class ColumnSummary(schema.Part):
    """One predictor in the development cohort."""

    description: schema.Description
    levels: list[str]  # a category's, or a number's if it takes only a few whole values
    skewed: bool

    @model_validator(mode="after")
    def _counts_suit_levels(self) -> Self:
        counts = self.description.counts
        if len(counts) != len(self.levels) or min(counts, default=0) < 0:
            raise ValueError("counts must match levels")
        return self


class Recalibrated(schema.Part):
    method: Literal["intercept", "slope"]
    n_patients: int


class StoredComparator(schema.Part):
    """A column of `against`, with the risks that the model's own training patients gave it."""

    column: Column
    is_predictor: bool
    reading: Reading
    landmarks: list[float] = Field(min_length=1)  # its scale: each is a mean of several values
    model: ColumnModel

    def as_read(self) -> Comparator:
        """For another cohort's column to follow, and to be checked against."""
        return Comparator(self.column, np.array(self.landmarks), self.is_predictor)


class ModelCard(schema.Part):
    """The content of `Model.info`. It holds no id and no patient's row."""

    outcome: str
    time: str | None = None  # the follow-up column, if the outcome is the event by `horizon`
    horizon: float | None = None
    group_cut_offs: tuple[float, ...] = ()  # risks by `horizon` at which each higher group begins
    recipe: schema.RecipeInfo
    n_patients: int = Field(gt=0)
    class_counts: list[int]
    class_shares: list[float]  # `Outcome.reference`, from which cut-offs come
    scheme: schema.Scheme
    performance: schema.Measures
    assessment: Assessment = Assessment()
    incidence: CohortIncidence | None = None
    warnings: tuple[str, ...] = ()  # the codes of the data checks' warnings
    columns: dict[str, ColumnSummary]
    constant_columns: list[schema.LeftOut]  # left out for having one value
    # If set, `class_shares` and `performance` come from the cohort used for recalibrating.
    recalibrated: Recalibrated | None = None
    sketch: Sketch | None = None
    # With follow-up, the study's predictors that the model does not ask for. Censoring may differ
    # with them, so `evaluate` reads them if it can.
    unread_columns: dict[str, Column] = Field(default_factory=dict)
    against: dict[str, StoredComparator] = Field(default_factory=dict)
    against_columns: dict[str, ColumnSummary] = Field(default_factory=dict)
    names: DisplayNames = DisplayNames()
    refitted: bool = (
        False  # It was fitted with the test patients, unlike the model that was tested.
    )
    dropped_censored: bool = False  # It was fitted without those censored before `horizon`.
    extracted: list[ExtractedTable] = Field(default_factory=list)


def read_card(model: Model, path: Path) -> ModelCard | None:
    """The checked card, which a model that was saved outside a study does not have."""
    if not model.info:
        return None
    try:
        card = ModelCard.model_validate(model.info)
    except ValidationError:
        raise InputError("stored.card_damaged", path=path) from None
    shares = np.array([card.class_shares])
    same_shape = card.columns.keys() == model.columns.keys()
    same_shape &= shares.size == len(model.target.outputs)
    same_shape &= card.sketch is None or set(card.sketch.columns) <= card.columns.keys()
    for each in (stored.model for stored in card.against.values()):
        same_shape &= bool(each.incidence) == bool(model.target.horizons)
        same_shape &= bool(each.incidence) or len(each.effects) + 1 == shares.size
    if not (same_shape and model.target.admits(shares).all()):
        raise InputError("stored.card_damaged", path=path)
    if card.horizon is not None and not model.target.horizons:
        card = card.model_copy(update={"dropped_censored": True})
    if "departures" in card.recipe.model_fields_set:
        return card
    departures = departures_in_format_1(model.recipe, card.recipe.parameters)
    recipe = card.recipe.model_copy(update={"departures": departures})
    return card.model_copy(update={"recipe": recipe})


def cohort_card(cohort: Shareable, model: Model, *, sketched: bool = True) -> ModelCard:
    """The part of a card that describes the patients whom the model was fitted on."""
    require_shareable(cohort)
    timed = cohort.outcome if isinstance(cohort.outcome, TimeToEvent) else None
    columns = summarise_columns(cohort, [key for key in cohort.columns if key in model.columns])
    return ModelCard(
        outcome=cohort.outcome.name,
        time=timed.time_name if timed else None,
        horizon=timed.horizon if timed else None,
        recipe=schema.RecipeInfo(title=model.recipe),
        n_patients=len(cohort.ids),
        class_counts=cohort.outcome.counts(),
        class_shares=cohort.outcome.reference().tolist(),
        scheme="cross_validation",
        performance={},
        incidence=cohort_incidence(cohort.outcome),
        columns=columns,
        against_columns={
            key: next(_summaries([each.column], each.values[:, None]))
            for key, each in cohort.against.items()
        },
        sketch=sketch_cohort(cohort, model, columns) if sketched else None,
        constant_columns=[each for each in left_out_columns(cohort) if each.code == "constant"],
        extracted=extracted_tables(cohort, model.columns),
    )


def model_card(
    of_cohort: ModelCard, results: schema.Results, recipe: str, group_cut_offs: Sequence[float] = ()
) -> ModelCard:
    """A `cohort_card` with what the study found of one recipe."""
    warnings = (found.code for found in results.cohort.findings if found.severity == "warning")
    found = {
        "group_cut_offs": tuple(group_cut_offs),
        "recipe": results.recipes[recipe],
        "scheme": results.design.scheme,
        "performance": results.models[recipe],
        "assessment": assess(results.seen_from(recipe)),
        "warnings": tuple(dict.fromkeys(warnings)),
        "refitted": results.refitted,
        "names": results.names.of_model([*of_cohort.columns, *of_cohort.against]),
    }
    return of_cohort.model_copy(update=found)


def sketch_cohort(cohort: Cohort, model: Model, summaries: dict[str, ColumnSummary]) -> Sketch:
    keys = sketched_columns({key: not summaries[key].levels for key in model.predictors})
    values = encode(cohort.frame[keys], {key: model.columns[key].rule for key in keys}).values
    secret = values.tobytes() + "\n".join(cohort.ids).encode(errors="replace")
    return sketch_of(keys, patient_rows(values, cohort.groups), secret)


def summarise_columns(cohort: Cohort, keys: Sequence[str]) -> dict[str, ColumnSummary]:
    summaries = _summaries([cohort.columns[key] for key in keys], cohort.values(keys))
    return dict(zip(keys, summaries, strict=True))


def _summaries(columns: Sequence[Column], X: Floats) -> Iterator[ColumnSummary]:
    for column, values, moments in zip(columns, X.T, Moments.of_columns(X), strict=True):
        numeric = column.rule.kind == "number"
        levels = levels_of(values, column.rule) if moments.few_values or not numeric else {}
        yield ColumnSummary(
            description=moments.described(values, levels, numeric),
            levels=list(levels.values()),
            skewed=numeric and bool(moments.skewed),
        )
