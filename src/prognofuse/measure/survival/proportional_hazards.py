"""Grambsch and Therneau's score test that hazard ratios stay constant (Biometrika 1994;81:515)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival.cox import CoxProblem, stratified
from prognofuse.measure.survival.curves import LifeTable
from prognofuse.measure.survival.log_rank import ChiSquare


class TimeTrends:
    """Fits a Cox model, and asks whether its coefficients should change along `scale`.

    `scale` holds each row's time on the scale of the trend. By default that is one less the
    Kaplan-Meier curve, which no late event can dominate.
    """

    def __init__(
        self,
        X: Floats,
        time: Floats,
        event: Flags,
        strata: Codes | None = None,
        scale: Floats | None = None,
    ) -> None:
        if scale is None:
            table = LifeTable.of(time, event)
            scale = 1 - table.event_free[table.steps(time) - 1]
        scale = (scale - scale[event].mean()) / (scale[event].std() or 1)
        problem = CoxProblem(X, stratified(time, event, strata))
        fit = problem.solve()
        self.coefficients = fit.coefficients
        self.errors = np.sqrt(np.abs(np.diag(np.linalg.pinv(fit.information, hermitian=True))))

        # The information of the terms, of the terms with their trends, and of the trends.
        self.score, blocks = np.zeros(X.shape[1]), np.zeros((3, X.shape[1], X.shape[1]))
        strata_at_fit = problem.weighted(self.coefficients)
        for design, weighted in zip(problem.designs, strata_at_fit, strict=True):
            sets, means = weighted.sets, weighted.means(design)
            when = scale[sets.rows[sets.events]]
            self.score += (design[:, sets.events] - means) @ when  # Schoenfeld's residuals.
            for power, block in enumerate(blocks):
                expected = weighted.shares(when**power)
                block += design * expected @ design.T - means * when**power @ means.T
        fixed, mixed, trends = blocks
        self.variance = trends - mixed @ np.linalg.pinv(fixed, 1e-10, hermitian=True) @ mixed

    def test(self, terms: Sequence[int]) -> ChiSquare:
        """Whether any of these terms has a trend."""
        return ChiSquare.of(self.score[terms], self.variance[np.ix_(terms, terms)])

    def trend(self, term: int) -> Literal["fades", "grows"] | None:
        """Whether the term's effect is weaker late than early, or stronger.

        None if it has no clear effect on the whole, as when the hazards cross.
        """
        if abs(self.coefficients[term]) < 2 * self.errors[term]:
            return None
        return "fades" if self.score[term] * self.coefficients[term] < 0 else "grows"
