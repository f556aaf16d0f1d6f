"""An outcome that is one of a few classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.measure import class_shares
from prognofuse.measure.metric import QUESTION_METRICS, Metric, log_loss
from prognofuse.measure.risks import decisions
from prognofuse.measure.risks.question import Question
from prognofuse.measure.sample_size import Riley, riley
from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic, weighted_mean
from prognofuse.outcomes.base import Outcome, OutcomeColumns, Prediction, over_questions
from prognofuse.outcomes.class_labels import define_classes
from prognofuse.outcomes.target import Target
from prognofuse.settings import CohortSpec


def predicted_classes(prediction: Prediction) -> Codes:
    """For each row, the class whose risk most exceeds its share of the training rows."""
    risks, shares = prediction.values, prediction.reference
    return np.argmax(np.divide(risks, shares, out=np.zeros(risks.shape), where=shares > 0), axis=1)


def _log_loss(p: Prediction) -> Statistic:
    return log_loss(p.values[np.arange(len(p.values)), p.outcome.strata()], p.weights)


def _accuracy(p: Prediction) -> Statistic:
    return weighted_mean(p.outcome.strata() == predicted_classes(p), p.weights)


def _kappa(p: Prediction) -> Statistic:
    return decisions.kappa(p.outcome.strata(), predicted_classes(p), p.values.shape[1], p.weights)


def _class_metrics(**of_all_classes: Callable[[Prediction], Statistic]) -> dict[str, Metric]:
    """Macro averages, apart from the metrics that are defined for all classes at once."""
    metrics = {name: over_questions(metric) for name, metric in QUESTION_METRICS.items()}
    return metrics | {
        name: replace(metrics[name], statistic=f) for name, f in of_all_classes.items()
    }


@dataclass(frozen=True)
class Classes(Outcome):
    """`codes` are positions in `classes`. With two classes, 1 is the event."""

    classes: tuple[str, ...]
    codes: Codes

    metrics: ClassVar = _class_metrics(log_loss=_log_loss, accuracy=_accuracy, kappa=_kappa)
    main_metric: ClassVar = "auc"
    loss_metric: ClassVar = "log_loss"
    ignores_copies: ClassVar = True
    not_known: ClassVar[tuple[str, ...]] = (
        *("lost", "lost to follow-up", "lost to follow up", "LTFU", "失访", "失訪"),  # not shown
    )

    @classmethod
    def read(
        cls, columns: OutcomeColumns, spec: CohortSpec, known: Target | None
    ) -> tuple[Self, dict[str, Flags]]:
        classes, codes = define_classes(columns, spec.positive, known.classes if known else None)
        outcome = cls(columns.name, classes, codes[columns.usable])
        outcome.require_each_class()
        return outcome, {}

    def require_each_class(self) -> None:
        """Refuse patients among whom a class does not occur."""
        if 0 in (counts := self.counts()):
            label = self.classes[counts.index(0)]
            raise InputError("outcome.class_absent", column=self.name, label=label, n=sum(counts))

    @cached_property
    def target(self) -> Target:
        return Target.of_classes(self.classes)

    def take(self, rows: NDArray) -> Self:
        return replace(self, codes=self.codes[rows])

    def strata(self) -> Codes:
        return self.codes

    @property
    def stratum_labels(self) -> tuple[str, ...]:
        return self.classes

    def fit_arguments(self) -> dict[str, Any]:
        return {"y": self.codes}

    def reference(self) -> Floats:
        return class_shares(self.codes, len(self.classes))

    def table(self) -> dict[str, NDArray]:
        return {"outcome": np.array(self.classes)[self.codes]}

    def questions(self, prediction: Prediction) -> list[Question]:
        """The event, or with more than two classes each against the rest."""
        predicted = predicted_classes(prediction)
        return [
            Question(
                label=label,
                event=self.codes == code,
                risk=prediction.values[:, code],
                weights=prediction.weights,
                cut_off=prediction.reference[:, code],
                called=predicted == code,
                folds=prediction.folds,
            )
            for label, code in self.target.reported.items()
        ]

    def sample_size(self, n_parameters: int) -> Riley:
        return riley(n_parameters, self.counts())

    def overview(self) -> dict[str, Any]:
        return super().overview() | {"event": self.classes[1] if len(self.classes) == 2 else None}
