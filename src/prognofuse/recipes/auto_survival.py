"""`auto` for time to event: the default model."""

from prognofuse.learn.bayes import HazardBlend
from prognofuse.recipes.auto import BlendRecipe
from prognofuse.recipes.time_to_event import TimeToEventRecipe


class AutoSurvival(BlendRecipe, TimeToEventRecipe):
    """A Bayesian Cox regression whose effects may drift, blended with a survival forest."""

    blend = HazardBlend


RECIPE = AutoSurvival
