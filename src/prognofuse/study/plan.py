"""A study that is ready to run, and the fits that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import joblib
import numpy as np

from prognofuse.cohort import Finding
from prognofuse.learn.steps.base import ViewSteps
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import TIME_TO_EVENT
from prognofuse.outcomes.time_to_event.units import DEFAULT_UNIT
from prognofuse.recipes import recipe_class
from prognofuse.recipes.base import Recipe
from prognofuse.results.schema import BY_SITE
from prognofuse.results.withheld import Shareable
from prognofuse.settings import Settings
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
    """`validations` are by name, the main one first. Every recipe gets the same folds."""

    asked: Settings
    parts: Parts
    cohort: Shareable
    findings: list[Finding]
    recipes: dict[str, Recipe]
    validations: dict[str, Splits]

    @property
    def main(self) -> Splits:
        return next(iter(self.validations.values()))

    @cached_property
    def settings(self) -> Settings:
        """The settings, with every default filled in."""
        return self.completed(self.asked)

    def completed(self, settings: Settings) -> Settings:
        """Settings with today's defaults written out, so that a later release keeps them."""
        recipes = (self.parts.recipe(name, settings) for name in settings.models)
        parameters = {each.name: table for each in recipes if (table := each.own_parameters())}
        if settings.split and self.main.scheme == "user_folds":
            settings = replace(settings, folds=len(self.main.folds))
        settings = replace(settings, numbers_are_folds=None)
        if horizons := self.cohort.outcome.target.horizons:
            settings = replace(settings, horizon=settings.horizon or list(horizons))
        if settings.start and not settings.unit:
            settings = replace(settings, unit=DEFAULT_UNIT)
        return replace(settings.for_cohort_of(len(self.cohort.ids)), parameters=parameters)

    @cached_property
    def fits(self) -> list[Fit]:
        """The longest fits come first, and recipes take turns, so that a failure shows early."""
        settings, blanks, rows = self.asked, self.recipes.values(), np.arange(len(self.cohort.ids))
        everyone, first = Fold(0, 0, rows, rows[:0]), settings.models[0]
        fits = [
            Fit(each, None, everyone, settings.seed, primary=each.name == first) for each in blanks
        ]
        for name, splits in self.validations.items():
            main = splits is self.main
            compare = main and settings.compare
            for fold, blank in product(splits.folds, blanks):
                primary = name != BY_SITE and blank.name == first
                explain = primary and main and fold.repeat == 0
                fits.append(Fit(blank, name, fold, settings.seed, compare, primary, explain))
        return fits

    @cached_property
    def data_digest(self) -> str:
        return cohort_digest(self.cohort)

    def job(self, command: str, *options: int) -> Job:
        """Changes with anything that changes a number in the results."""
        steps = joblib.hash(self.parts.view_steps)
        settings = digest(self.settings.without_files() | {"language": None}, steps, options)
        data = digest(self.data_digest, repr(self.cohort.flow))
        return Job(command, software_digest(), settings, data)
