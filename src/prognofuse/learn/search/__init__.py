"""Search for a classifier's settings: spaces, optimisers and the estimator that joins them."""

from prognofuse.learn.search.colony import Colony, ImprovedColony
from prognofuse.learn.search.simple import Grid, RandomSearch
from prognofuse.learn.search.space import Integers, Layers, Reals, Space
from prognofuse.learn.search.swarm import Swarm
from prognofuse.learn.search.trials import Optimiser, Trials
from prognofuse.learn.search.tuner import Tuner

__all__ = [
    "Colony",
    "Grid",
    "ImprovedColony",
    "Integers",
    "Layers",
    "Optimiser",
    "RandomSearch",
    "Reals",
    "Space",
    "Swarm",
    "Trials",
    "Tuner",
]
