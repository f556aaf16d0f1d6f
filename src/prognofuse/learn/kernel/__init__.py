"""Support vector machines on one or several RBF kernels."""

from prognofuse.learn.kernel.easymkl import EasyMKL
from prognofuse.learn.kernel.svm import KernelSVM
from prognofuse.learn.kernel.tuned import TunedMKL

__all__ = ["EasyMKL", "KernelSVM", "TunedMKL"]
