"""A prediction as a yes-or-no question, which is all that most measures need to see."""

from dataclasses import dataclass

from prognofuse.measure.statistic import Codes, Flags, Floats


@dataclass(frozen=True)
class Question:
    """Did it happen: one class against the rest, or an event by a time. One value a row."""

    label: str
    event: Flags
    risk: Floats
    weights: Floats
    cut_off: Floats  # the rate among the rows that trained this row's model
    called: Flags  # whether the model says yes
    folds: Codes  # rows of one fold were scored by the same fitted model
