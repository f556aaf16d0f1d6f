"""Ridge logistic regression that chooses its own penalty."""

import numpy as np

from prognofuse.learn.core.classifier import RiskClassifier
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.export import regression_node
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.linear.penalised import PenalisedLogistic, log_loss, principal_axes
from prognofuse.predictor.nodes import Linear

PENALTIES = np.logspace(4, -1, 16)
_PATIENCE = 4


class RidgeLogistic(RiskClassifier):
    """Logistic regression with a ridge penalty chosen by inner log loss.

    The fit without an inner fold is approximated by one Newton step from the fit on all
    training rows (Rad and Maleki, J R Stat Soc B 2020;82:965).

    Parameters
    ----------
    penalty : float, default=None
        A fixed penalty: half of it times the squared log odds ratios is added to the log loss.
    n_splits : int, default=10
        Inner folds. They keep groups together.
    random_state : int, default=None

    Attributes
    ----------
    penalty_ : float
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    """

    def __init__(
        self, *, penalty: float | None = None, n_splits: int = 10, random_state: int | None = None
    ) -> None:
        self.penalty = penalty
        self.n_splits = n_splits
        self.random_state = random_state

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        """Walk from strong penalties to weak ones until the held-out loss keeps rising."""
        if self.penalty is not None and not self.penalty > 0:
            raise ValueError(f"penalty must be above 0; got {self.penalty!r}.")
        scores, axes = principal_axes(X)
        problem = PenalisedLogistic(scores, y)
        splits = inner_splits(y, groups, self.n_splits, self.random_state)

        losses: list[float] = []
        fits: list[Floats] = []
        penalties = PENALTIES if self.penalty is None else [self.penalty]
        for penalty in penalties:
            solution = problem.solve(np.full(axes.shape[1], penalty), fits[-1] if fits else None)
            risks = problem.held_out_risks(solution, splits)
            scored = ~np.isnan(risks[:, 0])
            losses.append(log_loss(risks[scored], y[scored]))
            fits.append(solution.coefficients)
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        self.penalty_ = float(penalties[np.argmin(losses)])
        best = fits[np.argmin(losses)]
        if len(self.classes_) > 2:
            best = best @ problem.contrasts
        self.intercept_, self.coef_ = best[0], (axes @ best[1:]).T

    def _risks(self, X: Floats) -> Floats:
        return self.to_node()(X)

    def to_node(self) -> Linear:
        return regression_node(self.coef_.T, self.intercept_)
