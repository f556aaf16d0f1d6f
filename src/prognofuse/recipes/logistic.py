"""`logistic`: the plain model that every other recipe has to beat."""

from typing import ClassVar

from pydantic import PositiveFloat

from prognofuse.learn.core.data import Floats, Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.prepared import Prepared, prepared_rows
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

    def _fit(self, training: Training) -> Prepared:
        model = self._unfitted(training)
        fit_with_groups(model.estimator, prepared_rows(model.preparation, training))
        return model

    def _fit_chances(self, training: Training, chances: Floats) -> Prepared:
        model = self._unfitted(training)
        model.estimator.fit_chances(prepared_rows(model.preparation, training), chances)
        return model

    def _unfitted(self, training: Training) -> Prepared:
        return Prepared(
            Preparation(training.layout, fill="as_needed"),
            RidgeLogistic(penalty=self.penalty, random_state=training.seed),
        )

    def diagnostics(self) -> Diagnostics:
        ridge = self.model_.estimator
        found = Diagnostics(settings={label("label.ridge_penalty"): float(ridge.penalty_)})
        found.settings[label("label.effective_parameters")] = ridge.effective_parameters_
        return found


RECIPE = Logistic
