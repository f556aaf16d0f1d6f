"""The whole of results.json."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue

from prognofuse.errors import InputError
from prognofuse.files import atomic_path
from prognofuse.results.schema.base import Measures, Part
from prognofuse.results.schema.evaluation import Evaluation
from prognofuse.results.schema.explanation import Diagnostics, Explanation, Logistic
from prognofuse.results.schema.patients import BaselineTable, CohortSummary, SampleSize
from prognofuse.results.schema.performance import ComparisonTable, Performance, Stratum, Subgroups

FORMAT_VERSION = 1

Scheme = Literal["cross_validation", "user_folds", "holdout", "user_split", "external"]


class Design(Part):
    scheme: Scheme
    folds: int
    repeats: int
    grouped: bool
    weighted: bool  # for censoring
    n_train: int  # mean over folds
    n_tested: int  # distinct rows
    tested_class_counts: list[int]
    # "test_set": patient-level variance (DeLong's for AUC).
    # "cross_validation": the same, widened for the overlap between training sets.
    intervals: Literal["test_set", "cross_validation"]


class RecipeInfo(Part):
    title: str
    source: str = ""
    summary: str = ""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)


class Failure(Part):
    recipe: str
    cause: str
    named_first: bool = False  # then `primary` is the next recipe, and no model file is written


class ModelFile(Part):
    recipe: str
    n_columns: int
    holds_patient_rows: bool


class Results(Part):
    """Every number of a report, and no patient's id or row."""

    format: Literal["prognofuse-results"] = "prognofuse-results"
    format_version: int = FORMAT_VERSION
    settings: dict[str, JsonValue]
    seed: int
    versions: dict[str, str]
    design: Design
    cohort: CohortSummary
    primary: str  # the first named recipe that finished; always a key of `models`
    recipes: dict[str, RecipeInfo]
    models: dict[str, Measures]  # macro averages with more than two classes
    performance: dict[str, Performance]
    failures: list[Failure] = Field(default_factory=list)
    subgroups: list[Subgroups] = Field(default_factory=list)  # of the primary recipe
    sites: list[Stratum] = Field(
        default_factory=list
    )  # of the primary recipe in the main validation; largest first
    baseline: list[BaselineTable] = Field(default_factory=list)
    sample_size: SampleSize | None = None
    comparisons: list[ComparisonTable] = Field(default_factory=list)
    diagnostics: dict[str, Diagnostics] = Field(default_factory=dict)  # by recipe
    explanation: Explanation | None = None
    logistic: Logistic | None = None
    model_file: ModelFile | None = None
    evaluation: Evaluation | None = None  # present if design.scheme is "external"

    def save(self, path: Path) -> None:
        with atomic_path(path) as scratch:
            scratch.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        cure = "Give the results.json that `prognofuse run` or `prognofuse evaluate` wrote."
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            version = content["format_version"]
            if version <= FORMAT_VERSION:
                return cls.model_validate(content)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.\n{cure}") from error
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is damaged, or holds something else.\n{cure}") from error
        raise InputError(
            f"{path} has format {version}, but this Prognofuse reads up to format "
            f"{FORMAT_VERSION}.\nUpdate Prognofuse."
        )
