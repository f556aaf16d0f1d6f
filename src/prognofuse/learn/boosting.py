"""AdaBoost by resampling (SAMME; Zhu, Zou, Rosset and Hastie, Stat Interface 2009)."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state, check_scalar

from prognofuse.learn.core.classifier import RiskClassifier


@dataclass(eq=False, repr=False)
class Boosted(RiskClassifier):
    """Fit a classifier repeatedly, to rows drawn more often the more they were misjudged.

    Fully grown trees make no error on the rows that they saw, so boosting by row weights would end
    after one round. Here each round is judged on all rows, drawn or not. The risk is the mean of
    the rounds' risks, weighted by SAMME's alpha.

    Parameters
    ----------
    estimator : classifier
    n_rounds : int, default=10
        The most rounds. Boosting ends early if a round is perfect, or no better than chance.
    random_state : int, optional
        Seeds the draws, and gives each round's classifier a seed of its own.

    Attributes
    ----------
    estimators_ : list of classifiers
    estimator_weights_ : ndarray of shape (len(estimators_),)
    """

    estimator: Any
    _: KW_ONLY
    n_rounds: int = 10
    random_state: int | None = None

    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        check_scalar(self.n_rounds, "n_rounds", Integral, min_val=1)
        random = check_random_state(self.random_state)
        one_of_each_class = np.unique(y, return_index=True)[1]
        row_weights = np.full(len(y), 1 / len(y))
        seeded = [name for name in self.estimator.get_params() if name.endswith("random_state")]
        self.estimators_: list[Any] = []
        alphas: list[float] = []
        for _ in range(self.n_rounds):
            drawn = np.append(random.choice(len(y), len(y), p=row_weights), one_of_each_class)
            seeds = dict.fromkeys(seeded, random.randint(2**30))
            model = clone(self.estimator).set_params(**seeds).fit(X[drawn], y[drawn])
            wrong = model.predict(X) != y
            error = np.clip(row_weights @ wrong, 1e-10, 1 - 1e-10)
            alpha = np.log((1 - error) / error * (len(self.classes_) - 1))
            if alpha > 0 or not alphas:
                self.estimators_.append(model)
                alphas.append(max(alpha, 1e-10))
            if alpha <= 0 or not wrong.any():
                break
            row_weights *= np.exp(alpha * wrong)
            row_weights /= row_weights.sum()
        self.estimator_weights_ = np.array(alphas)

    def _risks(self, X: NDArray) -> NDArray:
        risks = [model.predict_proba(X) for model in self.estimators_]
        return np.average(risks, axis=0, weights=self.estimator_weights_)
