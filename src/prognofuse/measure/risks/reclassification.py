"""How a new model moves patients' risks from an old one's: the NRI and the IDI.

Both are from Pencina and others (Stat Med 2008;27:157 and 2011;30:11). With follow-up, patients
are weighted for censoring as in every other measure.
"""

from typing import NamedTuple

import numpy as np

from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Floats, Statistic, weighted_mean


class Improvement(NamedTuple):
    """Above 0, the new model is the better."""

    with_event: Statistic  # the mean move upwards
    without_event: Statistic  # the mean move downwards

    @property
    def total(self) -> Statistic:
        return self.with_event + self.without_event


def net_reclassification(new: Question, old: Question, cuts: Floats | None = None) -> Improvement:
    """Moves in risk or, with rising `cuts`, between categories. A risk on a cut goes up.

    `cuts` are the same for everyone, or have a row for each patient.
    """
    if cuts is None:
        return _improvement(new, np.sign(new.risk - old.risk))
    after, before = (np.sum(q.risk[:, None] >= cuts, axis=1) for q in (new, old))
    return _improvement(new, np.sign(after - before))


def integrated_discrimination(new: Question, old: Question) -> Improvement:
    """The gain in the gap between the mean risks of those with and without the event."""
    return _improvement(new, new.risk - old.risk)


def _improvement(q: Question, moves: Floats) -> Improvement:
    return Improvement(
        q.account(weighted_mean(moves, q.weights * q.event)),
        q.account(weighted_mean(-moves, q.weights * ~q.event)),
    )
