"""The parts of `auto`: a Bayesian regression over views, and its blend with a forest."""

from prognofuse.learn.bayes.blend import Blend
from prognofuse.learn.bayes.hazard_blend import HazardBlend

__all__ = ["Blend", "HazardBlend"]
