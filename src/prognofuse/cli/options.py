"""The study options, declared once for `check`, `run`, `audit` and `evaluate`.

A command takes single options by their aliases (`Outcome`, `Site`, ...), or a whole group by
naming a parameter of type `DataOptions` or `StudyOptions` and wearing `@with_option_groups`.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.errors import InputError

DATA, COLUMNS = "Patients and outcome", "Predictors"
VALIDATION, RUNNING = "Models and validation", "Running and output"


class LanguageCode(StrEnum):
    """The languages that a report can be written in."""

    en = "en"
    zh = "zh"


def option(flag: str, metavar: str, panel: str | None, text: str) -> Any:
    """An option, shown under the heading `panel` of the help."""
    return typer.Option(flag, metavar=metavar, rich_help_panel=panel, help=text, show_default=False)


# fmt: off
Files = Annotated[list[Path], typer.Argument(
    metavar="FILE", show_default=False,
    help="Tables with one row per patient. Each file or sheet is one view.")]
Outcome = Annotated[str | None, option(
    "--outcome", "COL", DATA, "The column to predict. With --time, the status column.")]
Positive = Annotated[str | None, option(
    "--positive", "VALUE", DATA, "The outcome value that means the event, if it is not evident.")]
Time = Annotated[str | None, option(
    "--time", "COL", DATA, "Follow-up time. The outcome becomes the event by --horizon.")]
Horizon = Annotated[float | None, option(
    "--horizon", "T", DATA, "The time to predict for, in the units of --time.")]
Id = Annotated[str | None, option(
    "--id", "COL", DATA, "The patient id that joins the tables, if it is not evident.")]
Group = Annotated[str | None, option(
    "--group", "COL", DATA, "Rows that belong together, such as one person's eyes; never split.")]
Site = Annotated[str | None, option(
    "--site", "COL", DATA, "The hospital or centre, for results site by site.")]
Encoding = Annotated[str | None, option(
    "--encoding", "NAME", DATA, "The encoding of text files that are not UTF-8, such as gbk.")]
Decimal = Annotated[str | None, option(
    "--decimal", "MARK", DATA, "The decimal mark, '.' or ',', if 1,234 could mean either.")]

Exclude = Annotated[list[str] | None, option(
    "--exclude", "COL", COLUMNS, "Leave a column out of the predictors; * matches anything. "
    "Repeatable.")]
Keep = Annotated[list[str] | None, option(
    "--keep", "COL", COLUMNS, "Vouch for a column that the checks suspect. Repeatable.")]
View = Annotated[list[str] | None, option(
    "--view", "NAME=PATTERN", COLUMNS, "Make a view of the columns that match, as in 'dose=D*'. "
    "Repeatable.")]
Type = Annotated[list[str] | None, option(
    "--type", "COL=KIND", COLUMNS, "Declare a column a number or a category, as in "
    "stage=category. Repeatable.")]
Missing = Annotated[list[str] | None, option(
    "--missing", "CODE", COLUMNS, "One more code for a missing value: 999, or age=999 for one "
    "column. Repeatable.")]

Models = Annotated[str | None, option(
    "--models", "A,B", VALIDATION, "Recipes; the first is the primary model. Choose from auto, "
    "logistic, h-mcf, mvmkl, iabc-del, etdtb-s, pso-rf. Default: auto,logistic.")]
Compare = Annotated[bool, option(
    "--compare", " ", VALIDATION, "Add each recipe's published comparisons.")]
Folds = Annotated[int | None, option(
    "--folds", "N", VALIDATION, "Folds of cross-validation. Default: 5.")]
Repeats = Annotated[int | None, option(
    "--repeats", "N", VALIDATION, "Repeats of cross-validation. Default: 5, fewer from 2,500 "
    "patients.")]
Holdout = Annotated[float | None, option(
    "--holdout", "SHARE", VALIDATION, "Test on one random share, such as 0.3, instead.")]
Split = Annotated[str | None, option(
    "--split", "COL", VALIDATION, "Use your own split instead: train/test, or fold numbers.")]
Subgroup = Annotated[list[str] | None, option(
    "--subgroup", "COL", VALIDATION, "Report performance by this column's values. Repeatable.")]
Seed = Annotated[int | None, option(
    "--seed", "N", VALIDATION, "The seed of every random choice. Default: 0.")]

Out = Annotated[Path | None, option("--out", "DIR", RUNNING, "The folder for the results.")]
Language = Annotated[LanguageCode | None, option(
    "--language", "en|zh", RUNNING, "The language of the report. Default: en.")]
Jobs = Annotated[int | None, option(
    "--jobs", "N", RUNNING, "Processor cores to use; results do not depend on it. Default: all.")]
Scheduler = Annotated[str | None, option(
    "--scheduler", "ADDRESS", RUNNING, "Run on this Dask cluster. Patient data goes to its "
    "workers.")]
# fmt: on


@dataclass(frozen=True)
class DataOptions:
    """How to read the tables and what to predict."""

    outcome: Outcome = None
    positive: Positive = None
    time: Time = None
    horizon: Horizon = None
    id: Id = None
    group: Group = None
    site: Site = None
    split: Split = None
    encoding: Encoding = None
    decimal: Decimal = None
    exclude: Exclude = None
    keep: Keep = None
    views: View = None
    types: Type = None
    missing: Missing = None

    def given(self) -> dict[str, Any]:
        """The options that the user set, under the names of `CohortSpec`."""
        given = _given(self)
        if self.views:
            given["views"] = {}
            for view in self.views:
                name, pattern = _pair(view, "--view", "NAME=PATTERN", "dose=D*", str.partition)
                given["views"].setdefault(name, []).append(pattern)
        if self.types:
            given["types"] = dict(map(_column_type, self.types))
        return given

    def spec(self, files: list[Path]) -> Any:
        """The `CohortSpec` for these options and files."""
        from prognofuse.cohort import CohortSpec
        from prognofuse.study.problems import validated

        return validated(CohortSpec, {"files": files, **self.given()})


@dataclass(frozen=True)
class StudyOptions:
    """Which models to fit, and how to validate and report them."""

    models: Models = None
    compare: Compare = False
    folds: Folds = None
    repeats: Repeats = None
    holdout: Holdout = None
    subgroups: Subgroup = None
    seed: Seed = None
    language: Language = None

    def given(self) -> dict[str, Any]:
        """The options that the user set, under the names of `study.toml`."""
        given = _given(self)
        if self.language:
            given["language"] = self.language.value
        return given


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each dataclass parameter of `command` to Typer as the options that it holds."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat.extend(inspect.signature(parameter.annotation).parameters.values())
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keyword_only = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    gathered.__signature__ = inspect.Signature(keyword_only)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathered


def _given(group: Any) -> dict[str, Any]:
    values = {field.name: getattr(group, field.name) for field in fields(group)}
    return {
        name: value
        for name, value in values.items()
        if value is not None and value is not False and value != []
    }


def _pair(
    text: str, flag: str, form: str, example: str, cut: Callable[[str, str], tuple[str, str, str]]
) -> tuple[str, str]:
    left, _, right = (part.strip() for part in cut(text.replace("＝", "="), "="))
    if not left or not right:
        raise InputError(
            f'{flag} takes {form}, but got "{text}".\nWrite it like this: {flag} "{example}"'
        )
    return left, right


def _column_type(text: str) -> tuple[str, str]:
    # Headers such as "sex (1=male)" hold an equals sign themselves, so cut at the last one.
    column, kind = _pair(text, "--type", "COL=KIND", "stage=category", str.rpartition)
    return column, kind.lower()
