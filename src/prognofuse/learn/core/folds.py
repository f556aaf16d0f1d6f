"""Inner folds, each with its own fitted preparation, selection and resampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.splits import fit_with_groups, inner_splits
from prognofuse.predictor.nodes import Node, chain

# Once this many rows of the rarest class are held out, more folds hardly change a few weights.
ENOUGH_EVENTS = 300


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy, in which every unset ``random_state`` is ``seed``."""
    copy = clone(estimator)
    parameters = copy.get_params().items()
    unset = [name for name, value in parameters if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, seed))


@dataclass(frozen=True)
class Steps:
    """Fitted transformers, and the samplers that follow them in training only."""

    transformers: tuple[Any, ...] = ()
    samplers: tuple[Any, ...] = ()

    @classmethod
    def fit(cls, steps: Sequence[Any], rows: Rows, seed: int | None) -> Self:
        """Fit copies of ``steps`` in turn."""
        copies = [seeded_clone(step, seed) for step in steps]
        n_transformers = sum(not hasattr(step, "fit_resample") for step in copies)
        X = rows.X
        for step in copies[:n_transformers]:
            if hasattr(step, "fit_resample"):
                raise ValueError("Samplers must come last in steps, after every transformer.")
            X = fit_with_groups(step, replace(rows, X=X)).transform(X)
        return cls(tuple(copies[:n_transformers]), tuple(copies[n_transformers:]))

    def transform(self, X: NDArray) -> NDArray:
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def training(self, rows: Rows) -> Rows:
        """The training rows as a classifier gets them. Resampled rows have no groups."""
        X, y, groups = self.transform(rows.X), rows.y, rows.groups
        for sampler in self.samplers:
            (X, y), groups = clone(sampler).fit_resample(X, y), None
        return Rows(X, y, groups)

    def sources(self, n_inputs: int) -> NDArray:
        """The input column behind each output column."""
        sources = np.arange(n_inputs)
        for step in self.transformers:
            if hasattr(step, "get_support"):
                sources = sources[step.get_support()]
            elif hasattr(step, "source_"):
                sources = sources[step.source_]
        return sources

    def before(self, node: Node) -> Node:
        """The node that transforms rows and hands them to ``node``."""
        return chain(*map(to_node, self.transformers), node)


class Fold(NamedTuple):
    """Positions of training and held-out rows, and the steps fitted to the former."""

    train: NDArray
    test: NDArray
    steps: Steps

    def prepare(self, rows: Rows) -> tuple[Rows, Rows]:
        """The fold's training rows and its held-out rows, as a classifier gets them."""
        test = rows.take(self.test)
        held_out = Rows(self.steps.transform(test.X), test.y, test.groups)
        return self.steps.training(rows.take(self.train)), held_out


@dataclass(frozen=True)
class Folds:
    """Steps fitted on all training rows (``whole``) and afresh in each ``inner`` fold.

    ``scored`` lists the rows outside the folds that were skipped as unnecessary. No row is kept.
    """

    whole: Steps
    inner: tuple[Fold, ...]
    scored: NDArray

    @classmethod
    def fit(
        cls,
        steps: Sequence[Any],
        rows: Rows,
        n_splits: int,
        seed: int | None,
        enough_events: int | None = ENOUGH_EVENTS,
    ) -> Self:
        """Split the rows, and fit the steps in folds until ``enough_events`` are held out."""
        inner: list[Fold] = []
        scored = np.ones(len(rows.y), dtype=bool)
        held_out = np.zeros(rows.y.max() + 1)
        for train, test in inner_splits(rows.y, rows.groups, n_splits, seed):
            if inner and enough_events is not None and held_out.min() >= enough_events:
                scored[test] = False
                continue
            inner.append(Fold(train, test, Steps.fit(steps, rows.take(train), seed)))
            held_out += np.bincount(rows.y[test], minlength=len(held_out))
        return cls(Steps.fit(steps, rows, seed), tuple(inner), np.flatnonzero(scored))

    @classmethod
    def none(cls, steps: Sequence[Any], rows: Rows, seed: int | None) -> Self:
        """Only the steps on all rows, where no held-out risks are needed."""
        return cls(Steps.fit(steps, rows, seed), inner=(), scored=np.arange(0))

    def resampled_by(self, *samplers: Any) -> Self:
        """The same folds and fitted transformers, with other samplers or none."""
        inner = tuple(f._replace(steps=replace(f.steps, samplers=samplers)) for f in self.inner)
        return replace(self, whole=replace(self.whole, samplers=samplers), inner=inner)
