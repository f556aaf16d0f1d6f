"""Held-out predictions over repeats and folds, and their measures with intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from prognofuse.measure.intervals import Interval, Sampling, adjusted_rand_index
from prognofuse.measure.metric import Metric
from prognofuse.measure.question import Question
from prognofuse.measure.statistic import Statistic
from prognofuse.outcomes.base import Outcome, Prediction


@dataclass(frozen=True)
class HeldOut:
    """Each repeat predicts the same rows once, by models that were not trained on them."""

    repeats: Sequence[Prediction]
    groups: NDArray | None = None
    n_folds: int = 1

    @property
    def outcome(self) -> Outcome:
        return self.repeats[0].outcome

    @property
    def questions(self) -> dict[str, Sequence[Question]]:
        """Each question by its label, as every repeat asks it."""
        by_question = zip(*(repeat.questions for repeat in self.repeats), strict=True)
        return {asked[0].label: asked for asked in by_question}

    @cached_property
    def sampling(self) -> Sampling:
        n_events = self.outcome.n_events(self.groups)
        if self.groups is None:
            return Sampling(None, self.n_folds, n_events=n_events)
        # Groups of unlike size leave few balanced ways to split, so repeats resemble each other.
        _, first, codes = np.unique(self.groups, return_index=True, return_inverse=True)
        splits = [repeat.folds[first] for repeat in self.repeats]
        likeness = [adjusted_rand_index(*pair) for pair in combinations(splits, 2)]
        return Sampling(codes, self.n_folds, max(0.0, float(np.mean(likeness or 0))), n_events)

    def take(self, rows: NDArray) -> Self:
        """Some of the rows."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, repeats=[repeat.take(rows) for repeat in self.repeats], groups=groups)

    def metrics(self, question: str | None = None) -> dict[str, Metric]:
        """Those of the whole prediction, or of one question."""
        return self.outcome.metrics if question is None else self.outcome.question_metrics

    def statistics(self, name: str, question: str | None = None) -> list[Statistic]:
        """A metric in each repeat: of the whole prediction, or of one question."""
        subjects = self.repeats if question is None else self.questions[question]
        return list(map(self.metrics(question)[name].statistic, subjects))

    def measure(self, names: Iterable[str], question: str | None = None) -> dict[str, Interval]:
        """The mean of each metric over the repeats, with its interval."""
        metrics = self.metrics(question)
        return {
            name: self.sampling.interval(metrics[name], self.statistics(name, question))
            for name in names
        }

    def difference(
        self,
        name: str,
        own: Sequence[Statistic],
        other: Sequence[Statistic],
        question: str | None = None,
    ) -> Interval:
        """Of a metric's `statistics`. One that judges a question is limited by its events alone."""
        sampling = self.sampling
        if name in self.outcome.question_metrics and (question or self.outcome.target.horizons):
            q = self.questions[question][0] if question else self.repeats[0].questions[0]
            cases, controls = (
                float(np.sum(side & (q.weights > 0))) for side in (q.event, ~q.event)
            )
            in_all = sampling.n_events if self.groups is not None else np.inf
            sampling = replace(sampling, n_events=min(in_all, cases, controls))
        return sampling.difference(self.metrics(question)[name], own, other)
