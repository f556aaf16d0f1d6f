"""Everything that can refuse a study, found at once and before any model is fitted."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from prognofuse.cohort import Cohort, Finding, check_cohort
from prognofuse.cohort.checks.comparators import too_empty
from prognofuse.cohort.checks.sample_size import ALL_COLUMNS, Parameters
from prognofuse.cohort.findings import stops
from prognofuse.cohort.overview import overview
from prognofuse.cohort.reading.sources import open_tables
from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.labels.stored import DisplayNames
from prognofuse.messages import Fix, Message, message
from prognofuse.messages.validation import Naming, quoted_name
from prognofuse.outcomes.target import CLASSES, TIME_TO_EVENT
from prognofuse.parallel import check_workers
from prognofuse.recipes import RECIPES, recipe_class
from prognofuse.recipes.base import Recipe, holds_too_large
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.patients.columns import WIDE_VIEW
from prognofuse.results.performance.strata import subgroup_keys
from prognofuse.results.withheld import Shareable, pooling_findings
from prognofuse.settings import DESIGNS, FILES_BY_NAME, CohortSpec, Settings
from prognofuse.study.cohorts.gathering import admit_tests, of_training, with_findings_of_tests
from prognofuse.study.cohorts.reading import Frames, read_training
from prognofuse.study.design.splits import Splits, plan_validations
from prognofuse.study.labelling import Labelling, give_references, without_labels_among_files
from prognofuse.study.plan import Parts, Plan
from prognofuse.study.retest.filters import plan_retest
from prognofuse.study.retest.sheets import without_readings_among_files
from prognofuse.study.running.execute import Workers, release_memory
from prognofuse.study.running.folder import Folder, check_folder
from prognofuse.study.settings_file import FILE_NAME, read_values
from prognofuse.study.view_steps import view_steps
from prognofuse.tables import Reader, Table, read_tables


@dataclass(frozen=True)
class Request:
    """A study as a front end asks for it. `values` are settings that nothing has checked yet."""

    values: Mapping[str, Any]
    frames: Mapping[str, pd.DataFrame] | None = None  # tables that are not in files
    workers: Workers = field(default_factory=Workers)
    parts: Parts = field(default_factory=Parts)
    name_of: Naming = quoted_name
    external_frames: Mapping[str, Frames] = field(default_factory=dict)  # by test cohort
    retest_frames: Mapping[str, Frames] = field(default_factory=dict)  # by view
    read: Reader = read_tables  # A `TableCache` spares reading the files for each review.


@dataclass(frozen=True)
class Review:
    """`problems` refuse the study; they include the `findings` that are stops.

    There is a `cohort` if the tables could be read, and a `plan` if the folds could be made.
    """

    problems: list[Message]
    findings: list[Finding] = field(default_factory=list)
    cohort: Cohort | None = None
    plan: Plan | None = None
    tables: Sequence[Table] = ()  # if the settings allowed no more than opening them
    labelling: Labelling | None = None  # if there is a cohort
    cohorts: Cohorts | None = (
        None  # `cohort`, which trains, and the test cohorts that were admitted
    )

    def overview(self) -> dict[str, Any]:
        """As plain values. The patients are counted in all, and the columns in those who train."""
        assert self.cohort is not None
        assert self.cohorts is not None
        content = overview(self.cohort, self.cohorts.everyone)
        if tests := self.cohorts.tests:
            details = {name: test.details.model_dump(mode="json") for name, test in tests.items()}
            content |= {"training_cohort": self.cohorts.training_name, "test_cohorts": details}
        return content

    def require_plan(self) -> Plan:
        """The plan, or a refusal that tells every problem."""
        refuse_any(self.problems)
        assert self.plan is not None
        return self.plan


def review(request: Request, out: Path | None = None) -> Review:
    """Read and check the data, make the folds, and ask each recipe and the folder if they can cope.

    Each step goes as far as the earlier ones allow. Nothing is fitted or written.
    """
    problems: list[Message] = []
    settings = Settings.salvage(request.values, request.name_of, problems)
    settings = without_readings_among_files(without_labels_among_files(settings))
    wrong = {said.values.get("setting") for said in problems}
    with noting(problems):
        check_workers(request.workers.jobs, request.workers.scheduler)
    recipes, found = _recipes(settings, request.parts, problems), Review(problems)
    with noting(problems):
        if wrong.isdisjoint(each.name for each in fields(CohortSpec)):
            can_split = wrong.isdisjoint(chain(*DESIGNS))
            found = _review_cohorts(request, settings, recipes, can_split, problems)
        elif wrong.isdisjoint(("files", "encoding", "decimal")):
            how = settings.encoding, settings.decimal
            tables = open_tables(settings.files, request.frames, *how, read=request.read)
            found = Review(problems, tables=tables)
    release_memory()  # What the tables' text and the checks took up.
    if out is not None:
        with noting(problems):
            # Which results the folder may hold is not known until the settings are right.
            job = found.plan.job("run") if found.plan and not wrong else None
            check_folder(out, job)
            if found.plan and job:
                keeps_edited_settings(found.plan, Folder(out))
    return found


def keeps_edited_settings(plan: Plan, folder: Folder) -> bool:
    """Whether the folder's study.toml is the user's own edit of this study. Refuses any other."""
    if not folder.is_foreign(FILE_NAME):
        return False
    with suppress(InputError):
        edited = plan.completed(Settings.parse(read_values(folder.path / FILE_NAME)))
        own = ("files", *FILES_BY_NAME, "labels", "language")
        places = {name: getattr(plan.asked, name) for name in own}
        if replace(edited, **places) == plan.settings:
            return True
    folder.require_untouched([FILE_NAME])
    return False


def _recipes(settings: Settings, parts: Parts, problems: list[Message]) -> dict[str, Recipe]:
    recipes = {}
    if not settings.models:
        problems.append(message("study.no_model", setting="models", names=RECIPES))
    for name in [*settings.models, *settings.parameters.keys() - set(settings.models)]:
        with noting(problems):
            if name in settings.models:
                recipes[name] = parts.recipe(name, settings)
            elif name not in parts.recipes:
                recipe_class(name)
    return recipes


def _review_cohorts(
    request: Request,
    settings: Settings,
    recipes: dict[str, Recipe],
    can_split: bool,
    problems: list[Message],
) -> Review:
    parts = request.parts
    frames = request.frames, request.external_frames
    cohort, division = read_training(settings, *frames, parts.outcome, can_split, request.read)
    shareable = Shareable.of(cohort)
    parameters = _parameters(shareable, settings, parts, recipes)
    plain_holdout = bool(settings.holdout) and not division.test_names
    # Both sides of a random split are searched together, as they would be without the split.
    searched_later = plain_holdout and bool(division.tests) and not settings.allow_overlap
    findings = check_cohort(cohort, parameters, seek_copies=not searched_later)
    findings += pooling_findings(cohort, shareable)
    cohorts = admit_tests(shareable, division, settings, problems)
    findings = with_findings_of_tests(findings, cohorts, settings.allow_overlap)
    problems += [*stops(findings), *too_empty(cohort)]
    admitted = len(cohorts.tests) == len(division.tests)
    del division  # The tables' text.
    for name in settings.subgroups:
        with noting(problems):
            subgroup_keys(cohort, [name])
    labelling, names = Labelling(cohort, cohorts, settings), DisplayNames()
    with noting(problems):
        if admitted:  # Else a refused cohort would seem not to exist.
            names = labelling.names()
    give_references(recipes, names, shareable)
    validations: dict[str, Splits] = {}
    planned = False
    if can_split:
        with noting(problems):
            validations, remarks = plan_validations(cohort, settings, not plain_holdout)
            findings += of_training(remarks, cohorts)
            planned = admitted
    trainings = (cohort.outcome.take(f.train) for each in validations.values() for f in each.folds)
    sizes = dict.fromkeys(tuple(each.counts()) for each in (cohort.outcome, *trainings))
    retest = plan_retest(
        settings, request.retest_frames, cohorts, validations, request.read, problems
    )
    findings += retest.findings
    steps = view_steps(settings, cohorts, retest.steps, parts.view_steps, problems)
    for position, recipe in enumerate(recipes.values()):
        recipe.set_params(views=cohort.views, view_steps=steps or None)
        with noting(problems):
            # All recipes read alike. Only a step or a huge value can make that refuse a cohort.
            if position == 0 and (steps or holds_too_large(shareable.values())):
                recipe.read(shareable.frame)
        with noting(problems):
            _check_recipe(recipe, shareable, sizes)
    problems[:] = {str(said): said for said in problems}.values()  # Recipes may say the same.
    complete = planned and recipes and len(recipes) == len(settings.models)
    plan = Plan(
        settings,
        parts,
        cohorts,
        findings,
        recipes,
        validations,
        names,
        parameters,
        retest.agreement,
    )
    return Review(problems, findings, cohort, plan if complete else None, (), labelling, cohorts)


def _parameters(
    cohort: Cohort, settings: Settings, parts: Parts, recipes: dict[str, Recipe]
) -> Parameters:
    """The primary recipe's own count or, beside a wide view, that of the remedy.

    Whatever goes wrong here is told later.
    """

    def count(recipe: Recipe) -> int | None:
        frame, n_classes = cohort.only_predictors().frame, len(cohort.outcome.counts())
        return recipe.set_params(views=cohort.views).count_parameters(frame, n_classes)

    with suppress(InputError):
        if fitted := count(next(iter(recipes.values()), None) or parts.recipe("auto", settings)):
            return Parameters(fitted=fitted)
        if any(len(keys) > WIDE_VIEW for keys in cohort.views.values()):
            return Parameters(with_scores=count(parts.recipe("signature", settings)))
    return ALL_COLUMNS


def _check_recipe(recipe: Recipe, cohort: Cohort, sizes: Iterable[tuple[int, ...]]) -> None:
    outcome = cohort.outcome
    if outcome.target.kind == CLASSES and recipe.learns_from == (TIME_TO_EVENT,):
        raise InputError("recipe.needs_time", setting="models", recipe=recipe.name, fix=Fix("time"))
    if outcome.target.kind not in recipe.learns_from:
        raise InputError(
            "study.other_kind", setting="models", recipe=recipe.name, column=outcome.name
        )
    recipe.check_study(cohort.frame, outcome.counts(cohort.groups))
    for counts in sizes:
        recipe.check_size(sum(counts), len(cohort.columns) - len(cohort.batches), counts)
