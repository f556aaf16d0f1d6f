"""A study that is ready to run, and the fits that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal

import joblib
import numpy as np

from prognofuse.cohort import Finding
from prognofuse.cohort.checks.sample_size import ALL_COLUMNS, Parameters
from prognofuse.labels.stored import DisplayNames
from prognofuse.learn.steps.base import ViewSteps
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import TIME_TO_EVENT
from prognofuse.outcomes.time_to_event.units import DEFAULT_UNIT
from prognofuse.recipes import recipe_class
from prognofuse.recipes.base import Recipe
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.schema import BY_SITE, CROSS_VALIDATION, Scheme
from prognofuse.results.schema.studied.agreement import Agreement
from prognofuse.results.withheld import Shareable
from prognofuse.settings import DEFAULT_MIN_ICC, Settings
from prognofuse.study.design.splits import Fold, Splits
from prognofuse.study.running.fitting import Fit
from prognofuse.study.running.folder import Job
from prognofuse.study.running.keys import cohort_digest, digest, software_digest


@dataclass(frozen=True)
class Parts:
    """What a study is built from, beyond what its settings can name."""

    outcome: type[Outcome] | None = None
    recipes: Mapping[str, type[Recipe]] = field(default_factory=dict)
    view_steps: ViewSteps = field(default_factory=dict)

    def recipe(self, name: str, settings: Settings) -> Recipe:
        """An unfitted recipe for the settings' kind of outcome, with its parameters from them."""
        kind = None if settings.time is None else TIME_TO_EVENT
        recipe = self.recipes.get(name) or recipe_class(name, kind)
        return recipe.checked(settings.parameters.get(name, {}), storable=True)


@dataclass(frozen=True)
class Plan:
    """Every recipe gets the same folds, and its fit to the training cohort meets every test."""

    asked: Settings
    parts: Parts
    cohorts: Cohorts
    findings: list[Finding]
    recipes: dict[str, Recipe]
    validations: dict[str, Splits]  # within the training cohort, by name
    names: DisplayNames = field(default_factory=DisplayNames)  # They change no job and no risk.
    parameters: Parameters = ALL_COLUMNS
    agreement: dict[str, Agreement] = field(default_factory=dict)  # by view

    @property
    def cohort(self) -> Shareable:
        """The training cohort, in which all folds are positions."""
        return self.cohorts.training

    @property
    def schemes(self) -> dict[str, Scheme | Literal["by_site"]]:
        """Of every validation by name, the main one first."""
        within = {name: splits.scheme for name, splits in self.validations.items()}
        return {name: test.scheme for name, test in self.cohorts.tests.items()} | within

    @property
    def view_steps(self) -> ViewSteps:
        """All recipes have the same."""
        return next(iter(self.recipes.values())).view_steps or {}

    @property
    def refits(self) -> bool:
        return self.asked.refit and bool(self.cohorts.tests)

    @cached_property
    def settings(self) -> Settings:
        """The settings, with every default filled in."""
        return self.completed(self.asked)

    def completed(self, settings: Settings) -> Settings:
        """Settings with today's defaults written out, so that a later release keeps them."""
        recipes = (self.parts.recipe(name, settings) for name in settings.models)
        parameters = {each.name: table for each in recipes if (table := each.own_parameters())}
        if (splits := self.validations.get(CROSS_VALIDATION)) and splits.scheme == "user_folds":
            settings = replace(settings, folds=len(splits.folds))
        elif splits:
            settings = settings.for_cohort_of(len(self.cohort.ids))
        settings = replace(settings, numbers_are_folds=None)
        if any(test.details.source == "sheet" for test in self.cohorts.tests.values()):
            settings = replace(settings, train=self.cohorts.training_name)
        if horizons := self.cohort.outcome.target.horizons:
            settings = replace(settings, horizon=settings.horizon or list(horizons))
        if settings.retest and settings.min_icc is None:
            settings = replace(settings, min_icc=DEFAULT_MIN_ICC)
        if settings.start and not settings.unit:
            settings = replace(settings, unit=DEFAULT_UNIT)
        return replace(settings, parameters=parameters)

    @cached_property
    def fits(self) -> list[Fit]:
        """The longest fits come first, and recipes take turns, so that a failure shows early."""
        settings, blanks, first = self.asked, self.recipes.values(), self.asked.models[0]
        tested = bool(self.cohorts.tests)
        fits = []
        for refit in (True, False) if self.refits else (False,):
            rows = np.arange(len((self.cohorts.everyone if refit else self.cohort).ids))
            whole, main = Fold(0, 0, rows, rows[:0]), tested and not refit
            for blank in blanks:
                primary = blank.name == first
                how = {"compare": main and settings.compare, "explain": main and primary}
                how |= {"primary": primary, "refit": refit, "saved": refit == self.refits}
                fits.append(Fit(blank, None, whole, settings.seed, **how))
        for name, splits in self.validations.items():
            main = name == CROSS_VALIDATION and not tested
            compare = main and settings.compare
            for fold, blank in product(splits.folds, blanks):
                primary = name != BY_SITE and blank.name == first
                explain = primary and main and fold.repeat == 0
                fits.append(Fit(blank, name, fold, settings.seed, compare, primary, explain))
        return fits

    @cached_property
    def data_digest(self) -> str:
        tests = self.cohorts.tests
        own = {name: (cohort_digest(test.read), test.impossible) for name, test in tests.items()}
        return digest(cohort_digest(self.cohort), list(own.items()))

    def job(self, command: str, *options: int) -> Job:
        """Changes with anything that changes a number in the results."""
        steps = joblib.hash(self.view_steps)
        settings = digest(self.settings.without_files() | {"language": None}, steps, options)
        data = digest(self.data_digest, [repr(cohort.flow) for cohort in self.cohorts.each])
        return Job(command, software_digest(), settings, data)
