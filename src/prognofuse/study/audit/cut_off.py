"""The shortcut of splitting patients at whichever cut-off gives the smallest log-rank p.

It finds a difference in noise far more often than its p admits (Altman and others, J Natl Cancer
Inst 1994;86:829).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from prognofuse.measure.statistic import Codes, Flags, Floats, independent_rows
from prognofuse.measure.survival import EVENT
from prognofuse.measure.survival.log_rank import log_rank_at_each_cut
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results.folds import FoldResult
from prognofuse.results.schema.audit import BestCutOff, Division
from prognofuse.results.survival.risk_groups import (
    contrast,
    design_effect,
    group_codes,
    held_out_groups,
)

SHUFFLES = 400
_CANDIDATES = np.linspace(0.1, 0.9, 41)  # Quantiles of the risks.
_MOST_SHUFFLED_ROWS = 2_000
_SIGNIFICANT = chdtri(1, 0.05)


def best_cut_off(held: HeldOut, folds: Sequence[FoldResult], seed: int) -> BestCutOff | None:
    """Two groups of held-out patients, split properly and by the shortcut.

    None if the risks do not divide the patients.
    """
    outcome = held.outcome
    assert isinstance(outcome, TimeToEvent)
    repeats, risks = held_out_groups(held, folds), held.repeats[0].values[:, MAIN_HORIZON]
    candidates = _candidates(risks)
    if not len(candidates) or np.ptp(repeats[0]) == 0:
        return None
    # The log-rank test takes a competing event for censoring, and so does this comparison.
    alone, event = replace(outcome, status=outcome.strata()), outcome.status == EVENT
    tried = log_rank_at_each_cut(outcome.time, event, np.searchsorted(candidates, risks))
    best = candidates[tried.argmax()]
    median = float(np.mean([fold.group_cut_offs for fold in folds[: held.n_folds]]))

    rng, rows = np.random.default_rng(seed), independent_rows(np.arange(len(risks)), held.groups)
    rows = rng.permutation(rows)[:_MOST_SHUFFLED_ROWS]
    bands = np.searchsorted(_candidates(risks[rows]), risks[rows])
    by_chance = [
        _false_findings(outcome.time[rows], event[rows], each, rng)
        for each in (repeats[0][rows], bands)
    ]
    inflation = design_effect(held, outcome, repeats)
    return BestCutOff(
        n_tried=len(candidates),
        shuffles=SHUFFLES,
        proper=_division(alone, repeats[0], median, inflation, by_chance[0]),
        shortcut=_division(alone, group_codes(risks, [best]), best, 1.0, by_chance[1]),
    )


def _candidates(risks: Floats) -> Floats:
    """Cut-offs that leave someone on each side."""
    cut_offs = np.unique(np.quantile(risks, _CANDIDATES, method="lower"))
    return cut_offs[cut_offs < risks.max() - 1e-9]


def _false_findings(time: Floats, event: Flags, bands: Codes, rng: np.random.Generator) -> float:
    """How often the best cut between these bands has p < 0.05, once they are shuffled."""
    tried = (log_rank_at_each_cut(time, event, rng.permutation(bands)) for _ in range(SHUFFLES))
    return float(np.mean([each.max(initial=0) > _SIGNIFICANT for each in tried]))


def _division(
    outcome: TimeToEvent, groups: Codes, cut_off: float, inflation: float, by_chance: float
) -> Division:
    found = contrast(outcome, groups, inflation)
    return Division(
        cut_off=cut_off,
        share_above=groups.mean(),
        hazard_ratio=found.hazard_ratios[1],
        p=found.test.p,
        false_findings=by_chance,
    )
