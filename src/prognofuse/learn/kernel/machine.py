"""Weighted sums of RBF kernels, and the machines that are trained on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.kernel.solver import intercept, solve_dual
from prognofuse.predictor.nodes import Concat, Kernel, Linear, Node, chain

BYTES_PER_PAIR = 4  # One kernel matrix is held at a time, in single precision.
_CELLS_AT_ONCE = 2**17
_LEAST_SPREAD = 1e-4


class Kernels(NamedTuple):
    """Kernel r is ``exp(-gammas[r] * squared distance)`` in the columns ``blocks[r]``."""

    blocks: tuple[NDArray, ...]
    gammas: NDArray

    def matrix(self, X: NDArray, weights: NDArray) -> NDArray[np.float32]:
        """The weighted sum of the kernels between all rows."""
        total = np.zeros((len(X), len(X)), dtype=np.float32)
        for r in np.flatnonzero(weights).tolist():
            for rows, band in self._bands(X, r):
                band *= np.float32(weights[r])
                total[rows] += band
        return total

    def separations(self, X: NDArray, b: NDArray) -> NDArray:
        """``b' K b`` for each kernel."""
        X, b = X[b != 0], b[b != 0]
        return np.array(
            [
                sum(b[rows] @ (band @ b) for rows, band in self._bands(X, r))
                for r in range(len(self.blocks))
            ]
        )

    def _bands(self, X: NDArray, r: int) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Kernel r, a few rows at a time. One matrix product gives the whole exponent."""
        points = X[:, self.blocks[r]]
        points = (points - points.mean(axis=0)) * np.sqrt(self.gammas[r])
        lengths, ones = np.sum(points**2, axis=1), np.ones(len(X))
        # -|p - q|^2 = 2 p.q - |p|^2 - |q|^2
        left = np.column_stack([2 * points, -lengths, ones])
        right = np.vstack([points.T, ones, -lengths])
        height = max(16, _CELLS_AT_ONCE // len(X))
        for start in range(0, len(X), height):
            rows = slice(start, start + height)
            band = (left[rows] @ right).astype(np.float32)
            yield rows, np.exp(band, out=band)


def easymkl_weights(
    X: NDArray, sign: NDArray, kernels: Kernels, lam: float, tolerance: float
) -> NDArray:
    """Each kernel's share of the distance between the two classes' nearest mixtures.

    Those mixtures are, up to a factor, the dual solution of a hard-margin SVM on
    ``(1 - lam) * sum(K) + lam * I``. A kernel with no columns gets 0.
    """
    if not 0 < lam <= 1:
        raise ValueError(f"lam must be in (0, 1]; got {lam!r}.")
    used = np.array([len(block) > 0 for block in kernels.blocks], dtype=float)
    if used.sum() > 1:
        summed = kernels.matrix(X, (1 - lam) * used)
        b, _ = solve_dual(summed, sign, np.full(len(sign), np.inf), float(lam), tolerance)
        separations = np.where(used, np.maximum(kernels.separations(X, b), 0), 0)
        if separations.any():
            return separations / separations.sum()
    return used / used.sum()


class Machine(NamedTuple):
    """Fitted SVMs: one for two classes, else one for each class against the rest."""

    parts: tuple[Kernel, ...]
    training_decisions: NDArray

    @property
    def weights(self) -> NDArray:
        """Kernel weights: machines x kernels."""
        return np.array([part.weights for part in self.parts])

    def decisions(self) -> Node:
        return Concat(parts=self.parts)

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.to_node()(X)

    def to_node(self) -> Node:
        """Risks to be recalibrated, from decision values standardised on the training rows.

        Raw values vary a hundredfold with C and gamma; these compare across folds and settings.
        """
        mean = self.training_decisions.mean(axis=0)
        spread = np.maximum(self.training_decisions.std(axis=0), _LEAST_SPREAD)
        standardise = Linear(
            weights=np.diag(1 / spread),
            intercept=-mean / spread,
            link="logistic" if len(self.parts) == 1 else "softmax",
        )
        return chain(self.decisions(), standardise)


def fit_svms(
    X: NDArray, sign: NDArray, kernels: Kernels, weights: NDArray, costs: NDArray, tolerance: float
) -> Iterator[tuple[Kernel, NDArray]]:
    """Yield, for each row of costs, the SVM and its decision values for the training rows."""
    matrix = kernels.matrix(X, weights)
    for cost in costs:
        b, gradient = solve_dual(matrix, sign, cost, 0.0, tolerance)
        offset = intercept(b, gradient, sign, cost)
        node = Kernel(
            rows=X[b != 0],
            blocks=kernels.blocks,
            gammas=kernels.gammas,
            weights=weights,
            coefficients=b[b != 0, None],
            intercept=np.array([offset]),
        )
        yield node, sign - gradient + offset
