"""Nearest neighbours that predict exactly as the model file does."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from prognofuse.learn.core.classifier import NodeClassifier
from prognofuse.predictor.nodes import Neighbours


@dataclass(eq=False, repr=False)
class NearestNeighbours(NodeClassifier):
    """The class shares among the nearest training rows; rows tied for last place share it.

    Parameters
    ----------
    n_neighbors : int, optional
        By default the square root of the number of rows.
    """

    n_neighbors: int | None = None

    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        k = round(len(y) ** 0.5) if self.n_neighbors is None else self.n_neighbors
        check_scalar(k, "n_neighbors", Integral, min_val=1)
        self.node_ = Neighbours(rows=X, values=np.eye(y.max() + 1)[y], k=min(k, len(y)))
