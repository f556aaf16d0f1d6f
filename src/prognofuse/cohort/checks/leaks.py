"""Predictors that give the outcome away."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats, log_chance, ordered_auc, tabulate
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.tables.infer import FEW_VALUES
from prognofuse.tables.names import words

ALMOST_PERFECT, UNUSUAL = 0.95, 0.90
TIED_IF_PLAINLY_NAMED, TIED_IF_VAGUELY_NAMED = 0.65, 0.70
FALSE_STOP_CHANCE = 0.01  # For the whole table, however many columns it has.

_PLAIN_NAME = re.compile(
    r"\b(?:follow ?up\w*|fu ?(?:time|days|months|years|stat\w*)?|fup|surv|survival\w*|survtime"
    r"|(?:os|pfs|dfs|rfs|efs|dss|css|dmfs|lrfs|lrrfs|ttp|pfi|dfi)(?:time|status|event|months|days)?"
    r"|vital ?status|death|dead|died|deceased|alive|cens\w*|cnsr|last (?:contact|seen)"
    r"|(?:time|days|months|years) to (?:event|recurrence|relapse|progression|metastasis|failure))\b"
    r"|^(?:time|days|months|status|event|时间|状态)"
    r"(?: (?:in )?(?:d|m|y|days|months|years|天|月|年))?$"
    r"|随访|隨訪|生存|存活|死亡|删失|截尾|结局|转归|(?:复发|进展|转移)(?:时间|状态)"
    r"|(?<![a-z])(?:os|pfs|dfs|rfs)(?:时间|状态|月|天)"
)
_VAGUE_NAME = re.compile(
    r"\b(?:time|status|event|outcome|days|months|recurrence|relapse|progression)\b"
    r"|时间|時間|状态|狀態|事件|月数|天数|复发|进展"
)
# Times and statuses that are known at the start.
_BASELINE_NAME = re.compile(
    r"\b(?:performance|ecog|karnofsky|kps|asa|smok\w*|marital|menopaus\w*|nod(?:e|al)|her ?2|er|pr"
    r"|hpv|p16|egfr|kras|idh|mgmt|msi|receptor|mutation\w*|methylation|margin|mental|functional"
    r"|nutrition\w*|insurance|prothrombin|thromboplastin|clotting|bleeding|doubling|onset|door"
    r"|operati\w*|surgery|age|family|father|mother|history|prior|previous|baseline|cervical)\b"
    r"|凝血|手术|发病|体能|体力|功能|营养|吸烟|婚姻|月经|绝经|意识|精神|淋巴结|突变|受体|家族|既往"
    r"|生存质量"
)


def leaks(cohort: Cohort, X: Floats) -> list[Finding]:
    """Judge each column by how well it predicts alone, and by its name."""
    targets = [cohort.y]
    if cohort.follow_up is not None:  # A copy of the status differs from the event by the horizon.
        targets.append(cohort.follow_up.status[: len(cohort.y)].astype(np.intp))
    allowed = math.log(FALSE_STOP_CHANCE / X.shape[1])
    suspects: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for (key, column), values in zip(cohort.columns.items(), X.T, strict=True):
        auc = sure_auc = 0.5
        for y in targets:
            for events, others, choices in _splits(values, y, column.rule.kind == "number"):
                score = ordered_auc(events, others)
                # Ranking many categories by their own outcomes would flatter the effect size.
                if choices <= math.log(8) and min(events.sum(), others.sum()) >= 3:
                    auc = max(auc, score)
                if score >= UNUSUAL and log_chance(events, others) + choices < allowed:
                    sure_auc = max(sure_auc, score)
        code = _verdict(words(column.name), auc, sure_auc)
        if key in cohort.kept:
            code = "kept_suspect" if code in ("follow_up_column", "predicts_outcome") else None
        if code:
            suspects[code][key] = max(auc, sure_auc)
    return [
        finding(
            code, columns=sorted(aucs, key=lambda k: -aucs[k]), auc=round(max(aucs.values()), 3)
        )
        for code, aucs in suspects.items()
    ]


def _verdict(name: str, auc: float, sure_auc: float) -> str | None:
    baseline = _BASELINE_NAME.search(name)
    plain = _PLAIN_NAME.search(name)
    needed = TIED_IF_PLAINLY_NAMED if plain and not baseline else TIED_IF_VAGUELY_NAMED
    if (plain or (_VAGUE_NAME.search(name) and not baseline)) and auc >= needed:
        return "follow_up_column"
    if sure_auc >= UNUSUAL:
        return "predicts_outcome" if sure_auc >= ALMOST_PERFECT else "strong_predictor"
    return "follow_up_name" if plain and not baseline else None


def _splits(
    values: Floats, y: NDArray[np.intp], is_number: bool
) -> Iterator[tuple[Floats, Floats, float]]:
    """Ways to rank patients by a column: counts of one class and of the rest along the ranking,
    and the log of the number of rankings from which this one was picked."""
    n_classes = max(int(y.max()) + 1, 2)
    table = tabulate(values, y, n_classes)
    gaps = np.bincount(y, minlength=n_classes) - table.sum(axis=0)
    for k in range(n_classes == 2, n_classes):
        events, totals = table[:, k], table.sum(axis=1)
        if is_number:
            yield events, totals - events, 0.0
        if len(table) > FEW_VALUES and is_number:  # Then only whether a cell is filled.
            events, totals = events.sum(keepdims=True), totals.sum(keepdims=True)
        if gaps.any():
            events, totals = np.append(events, gaps[k]), np.append(totals, gaps.sum())
        if len(totals) > 1:
            order = np.argsort(events / totals)
            yield events[order], (totals - events)[order], (len(totals) - 2) * math.log(2)
