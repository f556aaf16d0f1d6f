"""The networks as a scikit-learn classifier."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from math import ceil
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state, check_scalar

from prognofuse.errors import require_extra
from prognofuse.learn.core.classifier import NodeClassifier, read_training
from prognofuse.learn.core.data import Floats, Integers, Rows, Settings
from prognofuse.learn.network.weights import GATES, Architecture, Task
from prognofuse.predictor.nodes import Node

_AUTO_EPOCHS, _AUTO_UPDATES = 5, (50, 400)


@dataclass(eq=False, repr=False)
class Network(NodeClassifier):
    """A dense (ReLU), LSTM or GRU network with a softmax, trained by Adam on cross-entropy.

    Inputs should be scaled. Training runs on a GPU if JAX finds one, else on one CPU thread.

    Parameters
    ----------
    cell : {"dense", "lstm", "gru"}, default="dense"
    layers : sequence of int, default=(10, 10)
        The widths of the hidden layers.
    steps : int, default=4
        A recurrent network reads a row in this many equal pieces, the last padded with zeros.
        Any number as large as the row is wide reads it one column a step.
    learning_rate : float, default=0.01
    anneal : bool, default=True
        Whether the rate falls evenly to zero during training.
    batch_size : int, default=32
    epochs : int or None, default=None
        None is 5 epochs, but at least 50 and at most 400 updates.
    random_state : int, default=None

    Attributes
    ----------
    node_ : Node
        The trained network, as plain arrays.
    """

    cell: str = "dense"
    layers: Sequence[int] = (10, 10)
    _: KW_ONLY
    steps: int = 4
    learning_rate: float = 0.01
    anneal: bool = True
    batch_size: int = 32
    epochs: int | None = None
    random_state: int | None = None

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        (self.node_,) = _train([(self, X, y)])

    def fit_many(self, datasets: Sequence[tuple[ArrayLike, ArrayLike]]) -> list[Self]:
        """Fit one clone to each (X, y), together. Each equals the result of its own `fit`."""
        clones = [clone(self) for _ in datasets]
        jobs = [
            (network, *read_training(network, X, y)[:2])
            for network, (X, y) in zip(clones, datasets, strict=True)
        ]
        for network, node in zip(clones, _train(jobs), strict=True):
            network.node_ = node
        return clones

    def candidate_predictor(self, folds: Sequence[tuple[Rows, Rows]]) -> Callable:
        """Let a `Tuner` train the candidates of all folds together."""

        def predict(candidates: Sequence[Settings]) -> Iterator[Floats]:
            networks = [clone(self).set_params(**settings) for settings in candidates]
            nodes = iter(_train([(net, rows.X, rows.y) for net in networks for rows, _ in folds]))
            for _ in networks:
                yield np.vstack([next(nodes)(test.X) for _, test in folds])

        return predict

    def _task(self, X: Floats, y: Integers) -> Task:
        if self.cell not in GATES:
            raise ValueError(f"cell must be one of {', '.join(GATES)}; got {self.cell!r}.")
        if np.ndim(self.layers) != 1 or not len(self.layers):
            raise ValueError(f"layers must list one or more widths; got {self.layers!r}.")
        widths = [int(check_scalar(width, "layers", Integral, min_val=1)) for width in self.layers]
        check_scalar(
            self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither"
        )
        check_scalar(self.steps, "steps", Integral, min_val=1)
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        epochs = _AUTO_EPOCHS if self.epochs is None else self.epochs
        check_scalar(epochs, "epochs", Integral, min_val=1)

        n_rows, n_columns = X.shape
        # Very narrow rows keep the usual four steps, and so need no program of their own.
        steps = 1 if self.cell == "dense" else min(int(self.steps), max(n_columns, 4))
        network = Architecture(self.cell, steps, ceil(n_columns / steps), widths, int(y.max()) + 1)
        n_updates = ceil(n_rows / self.batch_size) * epochs
        if self.epochs is None:
            n_updates = int(np.clip(n_updates, *_AUTO_UPDATES))
        last = 0 if self.anneal else self.learning_rate
        rates = np.linspace(self.learning_rate, last, n_updates, endpoint=False)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Task(network, X, y, int(self.batch_size), rates, seed)


def _train(jobs: Sequence[tuple[Network, Floats, Integers]]) -> list[Node]:
    require_extra("deep")
    from prognofuse.learn.network.training import train

    return train([network._task(X, y) for network, X, y in jobs])
