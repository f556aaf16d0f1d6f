"""`cox`: the plain model of time to event, which every other recipe has to beat."""

from typing import ClassVar

from pydantic import PositiveFloat
from sklearn.pipeline import Pipeline, make_pipeline

from prognofuse.learn.core.data import Training
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.messages import label
from prognofuse.recipes.parameters import with_parameters
from prognofuse.recipes.time_to_event import TimeToEventRecipe


@with_parameters
class Cox(TimeToEventRecipe):
    """Ridge Cox regression on the joined views."""

    name = "cox"
    described: ClassVar = {"penalty": [None]}

    penalty: PositiveFloat | None = None  # By default it is chosen by inner partial likelihood.

    def _fit(self, training: Training) -> Pipeline:
        model = make_pipeline(
            Preparation(training.layout),
            RidgeCox(penalty=self.penalty, random_state=training.seed),
        )
        return fit_with_groups(model, training)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(settings={label("label.ridge_penalty"): self.model_[-1].penalties_[0]})


RECIPE = Cox
