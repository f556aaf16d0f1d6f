"""`logistic`: the plain model that every other recipe has to beat."""

from typing import ClassVar

from pydantic import PositiveFloat

from prognofuse.learn.core.data import Floats, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.folds import Steps
from prognofuse.learn.core.panel import Member
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.messages import label
from prognofuse.recipes.classifier import ClassRecipe
from prognofuse.recipes.parameters import with_parameters


@with_parameters
class Logistic(ClassRecipe):
    """Ridge logistic regression on the joined views."""

    name = "logistic"
    described: ClassVar = {"penalty": [None]}

    penalty: PositiveFloat | None = None  # By default it is chosen by inner log loss.

    def _fit(self, training: Training) -> Member:
        steps, ridge = self._prepared(training)
        return Member(steps, fit_with_groups(ridge, steps.training(training)))

    def _fit_chances(self, training: Training, chances: Floats) -> Member:
        steps, ridge = self._prepared(training)
        ridge.fit_chances(steps.training(training), chances)
        return Member(steps, ridge)

    def _prepared(self, training: Training) -> tuple[Steps, RidgeLogistic]:
        """The fitted preparation, and the regression that is yet to be fitted."""
        preparation = fit_with_groups(Preparation(training.layout, fill="as_needed"), training)
        ridge = RidgeLogistic(penalty=self.penalty, random_state=training.seed)
        return Steps((preparation,)), ridge

    def diagnostics(self) -> Diagnostics:
        ridge = self.model_.model
        found = Diagnostics(settings={label("label.ridge_penalty"): float(ridge.penalty_)})
        found.settings[label("label.effective_parameters")] = ridge.effective_parameters_
        return found


RECIPE = Logistic
