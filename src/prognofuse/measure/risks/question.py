"""A prediction as a yes-or-no question, which is all that most measures need to see."""

from dataclasses import dataclass

from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic
from prognofuse.measure.survival.censoring import Followed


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
    followed: Followed | None = None  # where the weights allow for censoring

    @property
    def everyone(self) -> Floats:
        """The rows' weights before censoring, for what can be said without knowing outcomes."""
        return self.weights if self.followed is None else self.followed.censoring.weights

    def account(self, statistic: Statistic) -> Statistic:
        """A statistic that took the weights as known, allowing for their being estimated."""
        return statistic if self.followed is None else self.followed.account(statistic)
