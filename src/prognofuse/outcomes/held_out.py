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
from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Statistic
from prognofuse.outcomes.base import Outcome, Prediction


@dataclass(frozen=True)
class HeldOut:
    """Each repeat predicts the same rows once, by models that were not trained on them."""

    repeats: Sequence[Prediction]
    groups: NDArray | None = None
    n_folds: int = 1
    instability: float = 1.0  # of the folds' models; see `measure.stability`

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
        sampling = Sampling(None, self.n_folds, n_events=n_events, instability=self.instability)
        if self.groups is None:
            return sampling
        # Groups of unlike size leave few balanced ways to split, so repeats resemble each other.
        _, first, codes = np.unique(self.groups, return_index=True, return_inverse=True)
        splits = [repeat.folds[first] for repeat in self.repeats]
        likeness = [adjusted_rand_index(*pair) for pair in combinations(splits, 2)]
        return replace(sampling, groups=codes, likeness=max(0.0, float(np.mean(likeness or 0))))

    def take(self, rows: NDArray) -> Self:
        """Some of the rows. A model that ranks everyone stably need not do so among these."""
        groups = None if self.groups is None else self.groups[rows]
        repeats = [repeat.take(rows) for repeat in self.repeats]
        everyone = len(repeats[0].values) == len(self.repeats[0].values)
        instability = self.instability if everyone else 1.0
        return replace(self, repeats=repeats, groups=groups, instability=instability)

    def metrics(self, question: str | None = None) -> dict[str, Metric]:
        """Those of the whole prediction, or of one question."""
        return self.outcome.metrics if question is None else self.outcome.question_metrics

    def statistics(self, name: str, question: str | None = None) -> list[Statistic]:
        """A metric in each repeat: of the whole prediction, or of one question."""
        subjects = self.repeats if question is None else self.questions[question]
        return list(map(self.metrics(question)[name].statistic, subjects))

    def measure(self, names: Iterable[str], question: str | None = None) -> dict[str, Interval]:
        """The mean of each metric over the repeats, with its interval."""
        return {
            name: self.interval(name, self.statistics(name, question), question) for name in names
        }

    def interval(
        self, name: str, repeats: Sequence[Statistic], question: str | None = None
    ) -> Interval:
        """Of a metric's `statistics`."""
        return self.sampling_of(name, question).interval(self.metrics(question)[name], repeats)

    def difference(
        self,
        name: str,
        own: Sequence[Statistic],
        other: Sequence[Statistic],
        question: str | None = None,
    ) -> Interval:
        """Of two recipes' `statistics` of a metric."""
        return self.sampling_of(name, question).difference(self.metrics(question)[name], own, other)

    def sampling_of(self, name: str, question: str | None = None) -> Sampling:
        """A metric of one class or horizon rests on the patients with and without that event."""
        at_main_horizon = self.outcome.target.horizons and name in self.outcome.question_metrics
        if question is None and not at_main_horizon:
            return self.sampling
        q = self.repeats[0].questions[0] if question is None else self.questions[question][0]
        groups = self.sampling.groups
        patients = np.arange(len(q.event)) if groups is None else groups
        sides = (np.bincount(patients, side * q.weights) for side in (q.event, ~q.event))
        return replace(self.sampling, n_events=int(min(map(np.count_nonzero, sides))))
