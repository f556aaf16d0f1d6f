"""The parts of `auto`: a Bayesian regression over views, and its blend with a forest."""

from prognofuse.learn.bayes.blend import Blend

__all__ = ["Blend"]
