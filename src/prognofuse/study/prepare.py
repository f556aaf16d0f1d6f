"""Everything that can refuse a study, done before any model is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort, Finding, check_cohort, load_cohort, require_sound
from prognofuse.recipes import recipe_class
from prognofuse.recipes.base import Recipe
from prognofuse.results.performance.strata import subgroup_keys
from prognofuse.settings import Settings
from prognofuse.study.design.splits import Plan, plan_splits
from prognofuse.study.running.folder import Job
from prognofuse.study.running.keys import cohort_digest, digest, software_digest


@dataclass(frozen=True)
class Prepared:
    """A study that is ready to run. Its settings have every default filled in."""

    settings: Settings
    cohort: Cohort
    findings: list[Finding]
    recipes: dict[str, Recipe]
    plan: Plan

    @cached_property
    def _cohort_digest(self) -> str:
        return cohort_digest(self.cohort)

    @property
    def data_key(self) -> str:
        """Changes with the data and with the software."""
        return digest(self._cohort_digest, software_digest())

    def job(self, command: str, *options: int) -> Job:
        """Changes with anything that changes a number in the results."""
        settings = digest(self.settings.without_files() | {"language": None}, options)
        data = digest(self._cohort_digest, repr(self.cohort.flow))
        return Job(command, software_digest(), settings, data)


def make_recipe(name: str, parameters: Mapping[str, object]) -> Recipe:
    return recipe_class(name).checked(parameters, storable=True)


def prepare(settings: Settings, frames: Mapping[str, pd.DataFrame] | None = None) -> Prepared:
    """Read and check the data, make the folds, and ask each recipe whether it can cope."""
    recipes = {
        name: make_recipe(name, settings.parameters.get(name, {})) for name in settings.models
    }
    cohort = load_cohort(settings, frames)
    findings = check_cohort(cohort)
    require_sound(findings)
    subgroup_keys(cohort, settings.subgroups)
    plan = plan_splits(cohort, settings)

    trainings = [cohort.y, *(cohort.y[fold.train] for fold in plan.folds + plan.site_folds)]
    for counts in dict.fromkeys(tuple(np.bincount(y).tolist()) for y in trainings):
        for recipe in recipes.values():
            recipe.check_size(sum(counts), len(cohort.columns), counts)
    return Prepared(complete(settings, len(cohort.y)), cohort, findings, recipes, plan)


def complete(settings: Settings, n_rows: int) -> Settings:
    """The settings with today's defaults written out, so that a later release keeps them."""
    tables = {
        name: make_recipe(name, settings.parameters.get(name, {})).own_parameters()
        for name in settings.models
    }
    parameters = {name: table for name, table in tables.items() if table}
    return replace(settings.for_cohort_of(n_rows), parameters=parameters)
