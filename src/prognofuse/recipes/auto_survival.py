"""`auto` for time to event: the default model."""

from dataclasses import replace

from prognofuse.learn.core.data import Floats
from prognofuse.learn.core.diagnostics import Diagnostics
from prognofuse.messages import label
from prognofuse.recipes.auto import BlendRecipe
from prognofuse.recipes.parameters import with_parameters
from prognofuse.recipes.time_to_event import TimeToEventRecipe


@with_parameters
class AutoSurvival(BlendRecipe, TimeToEventRecipe):
    """A Bayesian Cox regression whose effects may drift, blended with a survival forest."""

    def _blend_class(self) -> type:
        from prognofuse.learn.bayes import HazardBlend

        return HazardBlend

    def _held_out_ratios(self) -> Floats:
        return self.model_.held_out_

    def diagnostics(self) -> Diagnostics:
        n_periods = len(self.model_.cuts_) + 1
        return replace(super().diagnostics(), settings={label("label.hazard_periods"): n_periods})


RECIPE = AutoSurvival
