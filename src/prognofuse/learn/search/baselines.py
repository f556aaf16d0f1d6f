"""The ordinary, grid-searched classifiers that the papers compare their methods with."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

from imblearn.pipeline import Pipeline
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from prognofuse.learn.calibrated import Calibrated, Recalibrated
from prognofuse.learn.core.data import Training
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.forest import Forest
from prognofuse.learn.kernel import KernelSVM
from prognofuse.learn.search.tuner import Tuner

Kind = Literal["logistic", "tree", "svm", "forest", "network"]
_SEARCH_ROWS = 2000


class _BackPropagation(MLPClassifier):
    """A small network with a fixed budget of iterations, which it is expected to use up."""

    def fit(self, X: Any, y: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return super().fit(X, y)


def tuned_baseline(kind: Kind, seed: int, steps: Sequence[Any] = ()) -> Tuner:
    """An unfitted classifier that is tuned for AUC in three inner folds.

    `steps` (preparation, selection) come before it, inside each fold. None of these
    models needs the extra `deep`.
    """
    model, grid = _model_and_grid(kind, seed)
    named = [(f"step{number}", step) for number, step in enumerate(steps)]
    return Tuner(
        Pipeline([*named, ("model", model)]),
        {f"model__{name}": values for name, values in grid.items()},
        n_splits=3,
        max_rows=_SEARCH_ROWS,
        random_state=seed,
    )


def baseline_in(folds: Folds, kind: Kind, training: Training) -> Recalibrated:
    """A classifier that is tuned for AUC, fitted and recalibrated in a recipe's own folds."""
    seed = training.seed
    model, grid = _model_and_grid(kind, seed)
    if kind == "svm":
        model.set_params(n_splits=None)  # Folds of its own would score synthetic rows.
    best = Tuner(model, grid, random_state=seed).choose(folds.inner, training)
    return Calibrated(best).fit_in(folds, training, seed)


def _model_and_grid(kind: Kind, seed: int) -> tuple[Any, dict[str, list[Any]]]:
    """An unfitted classifier, and the values to try for its settings."""
    match kind:
        case "logistic":
            return LogisticRegression(max_iter=1000), {"C": [0.01, 0.1, 1.0, 10.0]}
        case "tree":
            grid = {"max_depth": [2, 3, 5, 8], "min_samples_leaf": [20, 5, 1]}
            return Forest(mode="tree", random_state=seed), grid
        case "forest":
            grid = {"max_depth": [3, 6, 12], "min_samples_leaf": [20, 5, 1]}
            return Forest(200, max_depth=12, random_state=seed), grid
        case "svm":
            return KernelSVM(random_state=seed), {"C": [0.1, 1.0, 10.0]}
        case "network":
            network = _BackPropagation(solver="lbfgs", max_iter=100, random_state=seed)
            return network, {"hidden_layer_sizes": [(8,), (32,)], "alpha": [10.0, 1.0]}
