"""EasyMKL (Aiolli and Donini, Neurocomputing 2015)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.core.classifier import read_training
from prognofuse.learn.kernel.machine import Kernels, fit_machines


def choose_kernels(
    X: NDArray, blocks: Sequence[NDArray], gammas: Sequence[float] | None, sharpness: float = 1.0
) -> Kernels:
    """One kernel for each block of columns, with the given gammas or else relative ones."""
    if gammas is None:
        return Kernels.relative(X, blocks, sharpness)
    if len(gammas) != len(blocks):
        raise ValueError(f"gammas must hold one number for each of the {len(blocks)} views.")
    return Kernels(tuple(blocks), np.asarray(gammas, dtype=float))


class EasyMKL(ClassifierMixin, BaseEstimator):
    """An SVM on a learnt, weighted sum of RBF kernels, one for each view.

    It gives decision values; ``TunedMKL`` gives risks. Memory is 4 bytes for each pair of rows.

    Parameters
    ----------
    views : sequence of column positions, optional
        The columns that each kernel reads; views may overlap. By default, one view of all.
    gammas : sequence of float, optional
        One for each view. By default, 1 over the view's total variance.
    lam : float, default=0.1
        Near 0 the weights follow the rows at the margin; at 1, the class means.
    C : float, default=10
        The SVM's cost of errors.
    tol : float, default=1e-3
        The solver's tolerance.

    Attributes
    ----------
    weights_ : ndarray of shape (n_machines, n_views)
        Two classes have one machine; more have one for each class against the rest.
    """

    def __init__(
        self,
        views: Sequence[Sequence[int]] | None = None,
        *,
        gammas: Sequence[float] | None = None,
        lam: float = 0.1,
        C: float = 10.0,
        tol: float = 1e-3,
    ) -> None:
        self.views = views
        self.gammas = gammas
        self.lam = lam
        self.C = C
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the kernel weights, then the SVM."""
        rows, codes, _ = read_training(self, X, y, None)
        columns = np.arange(rows.shape[1])
        blocks = [columns] if self.views is None else [columns[list(view)] for view in self.views]
        kernels = choose_kernels(rows, blocks, self.gammas)
        [machine] = fit_machines(rows, codes, kernels, [self.C], lam=self.lam, tolerance=self.tol)
        self.weights_, self.node_ = machine.weights, machine.decisions()
        return self

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Signed distances from the boundary: a column for each class, or one for two classes."""
        check_is_fitted(self)
        decisions = self.node_(validate_data(self, X, dtype=np.float64, reset=False))
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: ArrayLike) -> NDArray:
        """Each row's class."""
        decisions = self.decision_function(X)
        codes = (decisions > 0).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)
        return self.classes_[codes]
