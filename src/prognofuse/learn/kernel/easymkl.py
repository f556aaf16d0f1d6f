"""EasyMKL (Aiolli and Donini, Neurocomputing 2015)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.core.classifier import against_the_rest, read_training
from prognofuse.learn.kernel.machine import Kernels, Machine, easymkl_weights, fit_svms


@dataclass(eq=False, repr=False)
class EasyMKL(ClassifierMixin, BaseEstimator):
    """An SVM on a learnt, weighted sum of RBF kernels, one for each view.

    It gives decision values; ``TunedMKL`` gives risks. Memory is 4 bytes for each pair of rows.

    Parameters
    ----------
    views : sequence of column positions, optional
        The columns that each kernel reads; views may overlap. By default, one view of all.
    gammas : sequence of float, optional
        One for each view. By default, ``sharpness`` over the view's total variance.
    sharpness : float, default=1
    lam : float, default=0.1
        Near 0 the weights follow the rows at the margin; at 1, the class means.
    C : float, default=10
        The SVM's cost of errors.
    balanced : bool, default=False
        Whether the costs weigh each class and the rest equally, however many rows they have.
    tol : float, default=1e-3
        The solver's tolerance.

    Attributes
    ----------
    weights_ : ndarray of shape (n_machines, n_views)
        Two classes have one machine; more have one for each class against the rest.
    """

    views: Sequence[Any] | None = None
    _: KW_ONLY
    gammas: Sequence[float] | None = None
    sharpness: float = 1.0
    lam: float = 0.1
    C: float = 10.0
    balanced: bool = False
    tol: float = 1e-3

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the kernel weights, then the SVM."""
        rows, codes, _ = read_training(self, X, y)
        [machine] = self.fit_path(rows, codes, [self.C])
        self.weights_, self.node_ = machine.weights, machine.decisions()
        return self

    def fit_path(self, X: NDArray, y: NDArray, costs: Sequence[float]) -> list[Machine]:
        """A machine for each value of C, from checked arrays. They share the kernel weights."""
        kernels = self._kernels(X)
        if min(costs) <= 0 or kernels.gammas.min() <= 0:
            raise ValueError(f"C and gamma must be above 0; got {costs} and {kernels.gammas}.")
        by_outcome = []
        for event in against_the_rest(y):
            sign = np.where(event, 1.0, -1.0)
            share = np.where(event, event.mean(), 1 - event.mean())
            row_costs = np.outer(costs, 1 / (2 * share) if self.balanced else np.ones(len(y)))
            weights = easymkl_weights(X, sign, kernels, self.lam, self.tol)
            by_outcome.append(list(fit_svms(X, sign, kernels, weights, row_costs, self.tol)))
        by_cost = (zip(*fits, strict=True) for fits in zip(*by_outcome, strict=True))
        return [Machine(svms, np.column_stack(decisions)) for svms, decisions in by_cost]

    def _kernels(self, X: NDArray) -> Kernels:
        columns = np.arange(X.shape[1])
        blocks = [columns] if self.views is None else [columns[list(view)] for view in self.views]
        if self.gammas is None:
            spreads = np.array([X[:, block].var(axis=0).sum() for block in blocks])
            return Kernels(tuple(blocks), self.sharpness / np.where(spreads > 1e-12, spreads, 1))
        if len(self.gammas) != len(blocks):
            raise ValueError(f"gammas must hold one number for each of the {len(blocks)} views.")
        return Kernels(tuple(blocks), np.asarray(self.gammas, dtype=float))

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
