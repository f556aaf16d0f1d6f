"""What every kind of outcome can do. Nothing else in a study knows which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from prognofuse.measure.metric import QUESTION_METRICS, Metric
from prognofuse.measure.risks.question import Question
from prognofuse.measure.sample_size import Riley
from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic, average
from prognofuse.messages import Message, Place, message
from prognofuse.outcomes.target import Target
from prognofuse.settings import CohortSpec


@dataclass(frozen=True)
class OutcomeColumns:
    """What an outcome is read from. Arrays hold one value for each patient in any table."""

    name: str
    caption: str  # the column's description, in a file that stores one
    labels: NDArray[np.object_]  # its cells; "" where empty
    place: Callable[[int], Place]  # of a patient's cell
    roles: dict[str, NDArray]  # of "time", its dates, "group", "site" and "split", those named
    time_name: str | None
    usable: Flags  # the patients whom nothing else leaves out
    unit: str | None = None  # of the times, if known


@dataclass(frozen=True)
class Outcome(ABC):
    """The observed truth for some patients. A kind is a frozen dataclass that derives from this."""

    name: str  # its column

    metrics: ClassVar[dict[str, "Metric[Prediction]"]]
    question_metrics: ClassVar[dict[str, Metric[Question]]] = QUESTION_METRICS
    # The metrics by which recipes are ranked, and by which single features are.
    main_metric: ClassVar[str]
    loss_metric: ClassVar[str]
    ignores_copies: ClassVar[bool] = False  # Whether those two stay as they are if all rows repeat.
    not_known: ClassVar[tuple[str, ...]] = ()  # Words that mean that a patient has no outcome.

    @classmethod
    @abstractmethod
    def read(
        cls, columns: OutcomeColumns, spec: CohortSpec, known: Target | None
    ) -> tuple[Self, dict[str, Flags]]:
        """The outcome of the usable patients, less any whom it leaves out, by code of `excluded`.

        `known` is the target of a saved model that the outcome must match.
        """

    @property
    @abstractmethod
    def target(self) -> Target:
        """What a model of this outcome predicts."""

    @abstractmethod
    def take(self, rows: NDArray) -> Self:
        """The outcome of some rows, knowing nothing of the others."""

    @abstractmethod
    def strata(self) -> Codes:
        """Each row's position in `stratum_labels`. Splits, checks and baseline tables use them."""

    @property
    @abstractmethod
    def stratum_labels(self) -> tuple[str, ...]:
        """The names of the two or more strata."""

    @abstractmethod
    def fit_arguments(self) -> dict[str, Any]:
        """What a recipe's `fit` is told, as plain arrays."""

    @abstractmethod
    def reference(self) -> Floats:
        """The prediction for a patient of whom nothing is known. Cut-offs come from it."""

    @abstractmethod
    def table(self) -> dict[str, NDArray]:
        """The truth, as columns of predictions.csv."""

    def reference_for(self, target: Target) -> Floats:
        """`reference` in the columns of another cohort's target."""
        return self.reference()

    def followed_by(self, others: Sequence[Self]) -> Self:
        """Several cohorts' outcomes end to end, with the target of this one."""
        names = [each.name for each in fields(self)]
        columns = {name: [getattr(each, name) for each in (self, *others)] for name in names}
        arrays: dict[str, Any] = {
            name: np.concatenate(parts) if all(each is not None for each in parts) else None
            for name, parts in columns.items()
            if isinstance(parts[0], np.ndarray)
        }
        return replace(self, **arrays)

    def questions(self, prediction: "Prediction") -> list[Question]:
        """The yes-or-no questions that a prediction answers. Each gets curves and cut-offs."""
        return []

    def sample_size(self, n_parameters: int) -> Riley | None:
        """How many patients so many candidate parameters need, where that is known."""
        return None

    def overview(self) -> dict[str, Any]:
        """The outcome as `check --json` gives it."""
        counts = dict(zip(self.stratum_labels, self.counts(), strict=True))
        return {"column": self.name, "counts": counts, "event": None}

    def counts(self, groups: NDArray | None = None) -> list[int]:
        """The rows, or with `groups` the groups of rows, in each stratum."""
        strata, n_strata = self.strata(), len(self.stratum_labels)
        if groups is None:
            return np.bincount(strata, minlength=n_strata).tolist()
        return [len(set(groups[strata == code])) for code in range(n_strata)]

    def needed_strata(self) -> list[int]:
        """The strata without which a model can be neither trained nor scored."""
        return list(range(len(self.stratum_labels)))

    def n_events(self, groups: NDArray | None = None) -> int:
        """The patients or groups whose number limits what can be measured: the scarcest."""
        counts = self.counts(groups)
        return min(counts[stratum] for stratum in self.needed_strata())

    def shortfall(self, least: int, groups: NDArray | None = None) -> Message | None:
        """A clause that names the scarcest stratum, if it has under `least` patients or groups."""
        counts = self.counts(groups)
        stratum = min(self.needed_strata(), key=counts.__getitem__)
        if (fewest := counts[stratum]) >= least:
            return None
        code = f"outcome.{'few' if fewest else 'no'}_{'patients' if groups is None else 'groups'}"
        return message(code, column=self.name, label=self.stratum_labels[stratum], n=fewest)


@dataclass(frozen=True)
class Prediction:
    """The truth, paired with one held-out prediction for each of its rows."""

    outcome: Outcome
    values: Floats  # rows x the target's outputs
    reference: Floats  # like values: `Outcome.reference` of the rows that trained each row's model
    weights: Floats  # of the rows in a sample; each question adds its own for censoring
    folds: Codes
    intact: Floats | None = None  # the values before predictors were shuffled, if they were

    @classmethod
    def of_one_model(
        cls, outcome: Outcome, values: Floats, reference: Floats, weights: Floats
    ) -> Self:
        """The predictions of a single fitted model."""
        one_fold = np.zeros(len(values), dtype=np.intp)
        return cls(outcome, values, np.broadcast_to(reference, values.shape), weights, one_fold)

    @cached_property
    def questions(self) -> list[Question]:
        return self.outcome.questions(self)

    def take(self, rows: NDArray) -> "Prediction":
        """Some rows, with the weights that they have among all."""
        arrays = (self.values, self.reference, self.weights, self.folds)
        return Prediction(self.outcome.take(rows), *(array[rows] for array in arrays))


def over_questions(metric: Metric[Question]) -> Metric[Prediction]:
    """The plain mean of a metric over a prediction's questions: its macro average."""

    def statistic(prediction: Prediction) -> Statistic:
        return average([metric.statistic(question) for question in prediction.questions])

    return replace(cast(Metric[Prediction], metric), statistic=statistic)
