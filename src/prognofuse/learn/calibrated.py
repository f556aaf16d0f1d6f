"""Recalibrate a classifier on real, held-out training rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from prognofuse.learn.core.data import Rows, class_shares
from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import CrossFitted, Panel
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.measure.recalibration import fit_log_pool
from prognofuse.predictor.nodes import Linear, Node, chain

_FLOOR = 0.01
_SPREAD_OF_VOTES = 4.0  # A mean of votes can be several times too timid.
_SHIFT_VARIANCE = 100  # This faint prior only keeps a shift finite when its class is absent.


def floored_log(floor: float, counts: NDArray) -> Linear:
    """The logarithm of risks, once the share `floor` has been dealt out in proportion to `counts`.

    This gives a risk of 0 finite odds.
    """
    kept = (1 - floor) * np.eye(len(counts))
    return Linear(weights=kept, intercept=floor * counts / counts.sum(), link="log")


def recalibration(held_out: NDArray, y: NDArray, spread: float = 1.0) -> Node:
    """Learn `softmax(slope * log(risks) + shift)`. The slope has a normal prior of 1 ± `spread`."""
    n_classes = held_out.shape[1]
    to_log = floored_log(_FLOOR, np.ones(n_classes))
    means = np.append(1, np.zeros(n_classes))
    variances = np.append(spread**2, np.full(n_classes, _SHIFT_VARIANCE))

    def normal_prior(parameters: NDArray) -> tuple[float, NDArray]:
        gradient = (parameters - means) / variances
        return gradient @ (parameters - means) / 2, gradient

    [slope], shifts = fit_log_pool(
        to_log(held_out)[None], y, np.ones(len(y)), penalty=normal_prior, tolerance=1e-12
    )
    rescale = Linear(weights=slope * np.eye(n_classes), intercept=shifts, link="softmax")
    return chain(to_log, rescale)


class Recalibrated(NamedTuple):
    """A fitted model, followed by a recalibration."""

    model: Any
    recalibration: Node
    held_out: NDArray  # The recalibrated risks of held-out training rows.

    @classmethod
    def of(cls, model: Any, held_out: NDArray, y: NDArray, spread: float = 1.0) -> "Recalibrated":
        """A fitted model, recalibrated on its held-out risks."""
        rescale = recalibration(held_out, y, spread)
        return cls(model, rescale, rescale(held_out))

    @classmethod
    def member(cls, panel: Panel, name: str) -> "Recalibrated":
        """One member of a panel, recalibrated on its held-out risks."""
        return cls.of(panel.member(name), panel.only(name).held_out[0], panel.y)

    @classmethod
    def votes(cls, model: Any, held_out: NDArray, y: NDArray) -> "Recalibrated":
        """A fitted mean of trees, classifiers or views, recalibrated on its held-out risks."""
        return cls.of(model, held_out, y, _SPREAD_OF_VOTES)

    @classmethod
    def by_refitting(cls, model: Any, rows: Rows, n_splits: int, seed: int) -> "Recalibrated":
        """As `votes`, for a fitted estimator, whose copies give the held-out risks."""
        held_out = np.tile(class_shares(rows.y), (len(rows.y), 1))
        folds = Folds.fit((), rows, n_splits, seed)
        for train, test, _ in folds.inner:
            copy = fit_with_groups(clone(model), rows.take(train))
            held_out[test] = copy.predict_proba(rows.X[test])
        return cls.votes(model, held_out[folds.scored], rows.y[folds.scored])

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.recalibration(self.model.predict_proba(X))

    def to_node(self) -> Node:
        return chain(to_node(self.model), self.recalibration)


@dataclass(eq=False, repr=False)
class Calibrated(CrossFitted):
    """A classifier whose risks are recalibrated on its out-of-fold predictions.

    Parameters
    ----------
    estimator : classifier
    steps, n_splits, enough_events, random_state
        See ``CrossFitted``.
    """

    estimator: Any

    def _build(self, rows: Rows, seed: int) -> Recalibrated:
        return self.fit_in(self._folds(self.steps, rows, seed), rows, seed)

    def fit_in(self, folds: Folds, rows: Rows, seed: int) -> Recalibrated:
        """Fit and recalibrate in folds whose steps are fitted already."""
        return Recalibrated.member(Panel.fit([("only", self.estimator)], folds, rows, seed), "only")
