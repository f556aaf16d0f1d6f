"""Fit several classifiers once, so that any number of ways to combine them can share the work."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state, get_tags

from prognofuse.learn.core.classifier import RiskClassifier
from prognofuse.learn.core.data import Rows, class_shares
from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Steps, seeded_clone
from prognofuse.learn.core.splits import fit_with_groups
from prognofuse.predictor.nodes import Node

Named = Sequence[tuple[str, Any]]


class Member(NamedTuple):
    """One fitted model, with the steps before it."""

    steps: Steps
    model: Any

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.model.predict_proba(self.steps.transform(X))

    def to_node(self) -> Node:
        return self.steps.before(to_node(self.model))


@dataclass(frozen=True)
class Panel:
    """Classifiers fitted on all training rows, and their risks for held-out training rows.

    Attributes
    ----------
    steps : Steps
        What the classifiers share.
    models : dict of str to classifier
    held_out : ndarray of shape (n_models, n_scored, n_classes)
        Risks from fits that saw neither the row nor its group. A row that cannot be held out,
        since its group alone holds a class, gets the class shares.
    y : ndarray of shape (n_scored,)
        The classes of those rows.
    shares : ndarray of shape (n_classes,)
        Class shares of the real training rows.
    """

    steps: Steps
    models: dict[str, Any]
    held_out: NDArray
    y: NDArray
    shares: NDArray

    @classmethod
    def fit(cls, estimators: Named, folds: Folds, rows: Rows, seed: int | None) -> Self:
        """Fit each estimator in every inner fold, then on all rows."""
        if not estimators or len(dict(estimators)) < len(estimators):
            raise ValueError("estimators must be (name, classifier) pairs, with no name twice.")
        shares = class_shares(rows.y)
        held_out = np.tile(shares, (len(estimators), len(rows.y), 1))
        prepared = [fold.prepare(rows) for fold in folds.inner]
        datasets = [training for training, _ in prepared] + [folds.whole.training(rows)]
        models = {}
        for risks, (name, estimator) in zip(held_out, estimators, strict=True):
            fits = _fit_each(seeded_clone(estimator, seed), datasets)
            for fold, (_, test) in zip(folds.inner, prepared, strict=True):
                risks[fold.test] = next(fits).predict_proba(test.X)
            models[name] = next(fits)
        return cls(folds.whole, models, held_out[:, folds.scored], rows.y[folds.scored], shares)

    @classmethod
    def join(cls, panels: Mapping[str, "Panel"]) -> Self:
        """One panel of the members of several, which were fitted on the same splits."""
        models = {
            f"{title}: {name}": panel.member(name)
            for title, panel in panels.items()
            for name in panel.models
        }
        held_out = np.concatenate([panel.held_out for panel in panels.values()])
        first = next(iter(panels.values()))
        return cls(Steps(), models, held_out, first.y, first.shares)

    def only(self, *names: str) -> Self:
        """The panel of these members."""
        positions = [list(self.models).index(name) for name in names]
        models = {name: self.models[name] for name in names}
        return replace(self, models=models, held_out=self.held_out[positions])

    def member(self, name: str) -> Member:
        return Member(self.steps, self.models[name])

    def risks(self, X: NDArray) -> NDArray:
        """Every member's risks for new rows: members x rows x classes."""
        prepared = self.steps.transform(X)
        return np.array([model.predict_proba(prepared) for model in self.models.values()], float)

    def nodes(self) -> tuple[Node, ...]:
        """The members as nodes, which read the output of ``steps``."""
        return tuple(map(to_node, self.models.values()))


def _fit_each(estimator: Any, datasets: list[Rows]) -> Iterator[Any]:
    """A fitted copy for each dataset. An estimator with ``fit_many`` trains them all at once."""
    if hasattr(estimator, "fit_many"):
        return iter(estimator.fit_many([(rows.X, rows.y) for rows in datasets]))
    return (fit_with_groups(clone(estimator), rows) for rows in datasets)


@dataclass(eq=False, repr=False, kw_only=True)
class SteppedClassifier(RiskClassifier):
    """Base of classifiers that run steps of their own.

    Parameters
    ----------
    steps : sequence of transformers, then samplers
        Shared by the classifiers, and fitted afresh in any inner fold.
    random_state : int, optional
        Seeds the splits, and every part that has no seed of its own.
    """

    steps: Sequence[Any] = ()
    random_state: int | None = None

    def _fit(self, X: NDArray, y: NDArray, groups: NDArray | None) -> None:
        # One seed for the whole fit, so that panels which are to be joined get the same splits.
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**30))
        self.model_ = self._build(Rows(X, y, groups), seed)

    @abstractmethod
    def _build(self, rows: Rows, seed: int) -> Any:
        """Return a fitted model with ``predict_proba`` and ``to_node``."""

    def _risks(self, X: NDArray) -> NDArray:
        risks = np.asarray(self.model_.predict_proba(X), dtype=np.float64)
        return risks / risks.sum(axis=1, keepdims=True)  # Some members work in single precision.

    def to_node(self) -> Node:
        """The fitted model as plain arrays."""
        return self.model_.to_node()

    def _allows_nan(self) -> bool:
        return bool(self.steps) and get_tags(self.steps[0]).input_tags.allow_nan


@dataclass(eq=False, repr=False, kw_only=True)
class CrossFitted(SteppedClassifier):
    """Base of classifiers that learn from out-of-fold risks, which are of real rows only.

    Parameters
    ----------
    steps, random_state
        See ``SteppedClassifier``.
    n_splits : int, default=5
        Inner folds; fewer if the smallest class requires it.
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    """

    n_splits: int = 5
    enough_events: int | None = ENOUGH_EVENTS

    def _folds(self, steps: Sequence[Any], rows: Rows, seed: int) -> Folds:
        return Folds.fit(steps, rows, self.n_splits, seed, self.enough_events)
