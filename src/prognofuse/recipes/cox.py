"""`cox`: the plain model of time to event, which every other recipe has to beat."""

from typing import ClassVar

from pydantic import PositiveFloat

from prognofuse.learn.core.data import Floats, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.folds import Steps
from prognofuse.learn.core.panel import Member
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.messages import label
from prognofuse.recipes.parameters import with_parameters
from prognofuse.recipes.time_to_event import TimeToEventRecipe

# Among hundreds of columns, a new patient often has one wild value, which would decide the risk.
# A smaller model stays exactly its equation, which people work out by hand.
_MOST_UNLIMITED, _LIMIT = 50, 5.0


@with_parameters
class Cox(TimeToEventRecipe):
    """Ridge Cox regression on the joined views."""

    name = "cox"
    described: ClassVar = {"penalty": [None]}

    penalty: PositiveFloat | None = None  # By default it is chosen by inner partial likelihood.

    def _fit(self, training: Training) -> Member:
        limit = _LIMIT if len(training.layout.columns()) > _MOST_UNLIMITED else None
        preparation = Preparation(training.layout, limit=limit, fill="as_needed")
        steps = Steps((fit_with_groups(preparation, training),))
        ridge = RidgeCox(penalty=self.penalty, random_state=training.seed)
        return Member(steps, fit_with_groups(ridge, steps.training(training)))

    def _held_out_ratios(self) -> Floats:
        return self.model_.model.held_out_

    def diagnostics(self) -> Diagnostics:
        names = label("label.ridge_penalty"), label("label.competing_ridge_penalty")
        ridge = self.model_.model
        found = Diagnostics(settings=dict(zip(names, ridge.penalties_, strict=False)))
        found.settings[label("label.effective_parameters")] = ridge.effective_parameters_
        return found


RECIPE = Cox
