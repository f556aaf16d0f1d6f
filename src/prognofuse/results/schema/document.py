"""The whole of results.json."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import JsonValue, computed_field, model_validator

from prognofuse.errors import InputError, system_reason
from prognofuse.files import atomic_path
from prognofuse.labels.stored import DisplayNames
from prognofuse.messages import Message
from prognofuse.results.schema.base import Measures, Part
from prognofuse.results.schema.explanation import Diagnostics, Explanation, Logistic
from prognofuse.results.schema.migrations import from_format_1, with_presentations
from prognofuse.results.schema.regression import Regression
from prognofuse.results.schema.signature import Signature
from prognofuse.results.schema.studied.agreement import Agreement
from prognofuse.results.schema.studied.empty_cells import EmptyCells, Fill
from prognofuse.results.schema.studied.harmonisation import Harmonisation
from prognofuse.results.schema.studied.imaging import FeatureTable
from prognofuse.results.schema.studied.patients import BaselineTable, CohortSummary, SampleSize
from prognofuse.results.schema.survival import Cox, ProportionalHazards
from prognofuse.results.schema.tested.evaluation import Evaluation
from prognofuse.results.schema.tested.performance import (
    ComparisonTable,
    MainPerformance,
    Presentation,
    SiteValidation,
    Stratum,
    Subgroups,
)
from prognofuse.results.schema.tested.validation import BY_SITE, CohortDetails, Design, Validation

FORMAT_VERSION = 2


class RecipeInfo(Part):
    """Texts are in English."""

    title: str
    source: str = ""
    summary: str = ""
    parameters: dict[str, JsonValue] = {}
    departures: dict[str, JsonValue] = {}  # parameters by which it departs from `summary`
    presentation: Presentation = Presentation()


class Failure(Part):
    recipe: str
    cause: str  # `wording`, in English
    wording: list[Message] = []
    named_first: bool = False  # then `primary` is the next recipe, and no model file is written


class ModelFile(Part):
    recipe: str
    n_columns: int
    holds_patient_rows: bool


class Results(Part):
    """Every number of a report, and no patient's id or row.

    `design`, `models`, `performance`, `subgroups` and `sites` repeat the main validation's.
    """

    format: Literal["prognofuse-results"] = "prognofuse-results"
    format_version: int = FORMAT_VERSION
    settings: dict[str, JsonValue]
    seed: int
    versions: dict[str, str]
    cohort: CohortSummary
    primary: str  # the first named recipe that finished; always a key of `models`
    recipes: dict[str, RecipeInfo]
    main: str  # a key of `validations`
    validations: dict[str, Validation]
    training: CohortDetails | None = None  # if some patients only test; `cohort` is everyone
    training_cohort: str | None = None  # its name in the data
    apparent: dict[str, Measures] = {}  # by recipe, in its own training patients: no validation
    apparent_by_horizon: dict[str, dict[str, Measures]] = {}  # likewise, the AUC at each horizon
    refitted: bool = False  # the saved and printed models were fitted on everyone, and not tested
    failures: list[Failure] = []
    baseline: list[BaselineTable] = []
    imaging: list[FeatureTable] = []
    empty_cells: EmptyCells | None = None
    fills: dict[str, Fill] = {}  # by recipe; one that is absent used medians
    agreement: dict[str, Agreement] = {}  # by view, of those that were read again
    sample_size: SampleSize | None = None
    harmonisation: dict[str, Harmonisation] = {}  # by view
    comparisons: list[ComparisonTable] = []
    diagnostics: dict[str, Diagnostics] = {}  # by recipe
    labels: dict[str, Message] = {}  # the English in those two, for other languages
    names: DisplayNames = DisplayNames()  # from the user's table of labels
    explanation: Explanation | None = None
    logistic: Logistic | None = None
    cox: Cox | None = None
    regression: dict[str, Regression] = {}  # by recipe
    signature: Signature | None = None
    proportional_hazards: ProportionalHazards | None = None
    model_file: ModelFile | None = None
    nomogram_file: ModelFile | None = None  # if the nomogram's model is not the primary one
    evaluation: Evaluation | None = None  # present if design.scheme is "external"

    @computed_field
    @property
    def design(self) -> Design:
        return self.validations[self.main].design

    @computed_field
    @property
    def models(self) -> dict[str, Measures]:
        return self.validations[self.main].models

    @computed_field
    @property
    def performance(self) -> dict[str, MainPerformance]:
        by_site, found = self.validations.get(BY_SITE), {}
        for recipe, own in self.validations[self.main].performance.items():
            unseen = by_site and SiteValidation(
                overall=by_site.models[recipe], sites=by_site.sites[recipe]
            )
            found[recipe] = MainPerformance.model_construct(**vars(own), leave_site_out=unseen)
        return found

    @computed_field
    @property
    def subgroups(self) -> list[Subgroups]:
        return self.validations[self.main].subgroups

    @computed_field
    @property
    def sites(self) -> list[Stratum]:
        return self.validations[self.main].sites.get(self.primary, [])

    @property
    def test_cohorts(self) -> dict[str, Validation]:
        """The first is the main validation. A hold-out is one only beside others."""
        schemes = {name: each.design.scheme for name, each in self.validations.items()}
        tested = ("holdout", "user_split") if "user_split" in schemes.values() else ()
        return {name: self.validations[name] for name in schemes if schemes[name] in tested}

    @property
    def nomogram_model(self) -> Logistic | Cox | None:
        """That of the first named recipe which has an equation."""
        written = {each.recipe: each for each in (self.logistic, self.cox) if each}
        return next((written[recipe] for recipe in self.recipes if recipe in written), None)

    def seen_from(self, recipe: str) -> Self:
        """The results as if this recipe were the primary one. Only that has subgroups."""
        if recipe == self.primary:
            return self
        main = self.validations[self.main].model_copy(update={"subgroups": []})
        validations = self.validations | {self.main: main}
        return self.model_copy(update={"primary": recipe, "validations": validations})

    @model_validator(mode="before")
    @classmethod
    def _as_stored_today(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        if content.get("format_version") == 1:
            content = from_format_1(content)
        content = with_presentations(content)
        return {k: value for k, value in content.items() if k not in cls.model_computed_fields}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if self.main not in self.validations or self.primary not in self.models:
            raise ValueError("the main validation or the primary recipe is absent")
        return self

    def save(self, path: Path) -> None:
        with atomic_path(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open a file of this format or an earlier one."""
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            version = content["format_version"]
            if version <= FORMAT_VERSION:
                return cls.model_validate(content)
        except OSError as error:
            raise InputError(
                "stored.results_unreadable", path=path, reason=system_reason(error)
            ) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError("stored.results_damaged", path=path) from error
        raise InputError("stored.too_new", path=path, version=version, newest=FORMAT_VERSION)
