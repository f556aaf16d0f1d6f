"""How a new cohort differs from the one that a model was developed on."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure import contrasts
from prognofuse.messages import Message, message
from prognofuse.results import schema
from prognofuse.results.model_card import ColumnSummary, ModelCard, summarise_columns
from prognofuse.results.patients.baseline import (
    has_repeated_rows,
    listed_columns,
    standardised_difference,
)
from prognofuse.results.patients.columns import FEWEST_PATIENTS, Moments
from prognofuse.results.schema.tested.evaluation import ShiftCode
from prognofuse.results.withheld import Shareable
from prognofuse.tables.values.rules import POOLED

LARGE_SMD, UNIT_RATIO, MISSING_GAP, STRANGE_SHARE = 0.5, 2.5, 0.2, 0.1
MOST_LISTED = 100
_FEWEST_FOR_CODES, _LARGEST_CODE = 20, 9
_CHANCE = 3.3  # Standard errors: about one innocent column in a thousand goes further.


class Pair(NamedTuple):
    """A column in both cohorts. They have counts only if the same levels describe both."""

    key: str
    old: ColumnSummary
    new: ColumnSummary
    levels: list[str]
    development: schema.Description
    external: schema.Description

    @property
    def smd(self) -> float:
        return standardised_difference(self.development, self.external)

    @property
    def is_identical(self) -> bool:
        old, new = self.development, self.external
        same_mean = math.isclose(old.mean or 0, new.mean or 0, abs_tol=1e-12)
        return same_mean and (old.n, old.missing, old.counts) == (new.n, new.missing, new.counts)


def development_counts(card: ModelCard | None) -> dict[str, dict[str, int]]:
    """The development patients by column and level, for `Shareable.of`."""
    summaries = card.columns.items() if card else ()
    return {
        key: dict(zip(each.levels, each.description.counts, strict=True))
        for key, each in summaries
        if each.levels
    }


def pair_columns(
    cohort: Shareable, card: ModelCard, keys: Sequence[str] | None = None
) -> dict[str, Pair]:
    """Of these predictors, or else of all."""
    pairs, keys = {}, list(cohort.only_predictors().columns) if keys is None else keys
    for key, new in summarise_columns(cohort, keys).items():
        old = card.columns[key]
        # An earlier release's card may name rare categories.
        if shown := cohort.columns[key].rule.levels:
            labels = [level if level in shown else POOLED for level in old.levels]
            old = old.model_copy(update={"levels": labels})
        levels = list(dict.fromkeys(old.levels + new.levels)) if old.levels and new.levels else []
        pairs[key] = Pair(key, old, new, levels, _over(levels, old), _over(levels, new))
    return pairs


def may_have_shifted(cohort: Cohort, card: ModelCard) -> list[str]:
    """The predictors, without the measurements in which `shifts` would plainly find nothing."""
    keys, n_rows = list(cohort.only_predictors().columns), len(cohort.ids)
    return [
        key
        for key, new in zip(keys, Moments.of_columns(cohort.values(keys)), strict=True)
        if key in cohort.unseen or not _is_plainly_alike(card.columns[key], new, n_rows)
    ]


def _is_plainly_alike(summary: ColumnSummary, new: Moments, n_rows: int) -> bool:
    old = summary.description
    if summary.levels or new.few_values or new.n < FEWEST_PATIENTS:
        return False
    if old.mean is None or old.sd is None or old.median is None:
        return False
    empty_gap = (n_rows - new.n) / n_rows - old.missing / (old.n + old.missing)
    lower, higher = sorted((old.median, new.median))
    return (
        abs(empty_gap) < MISSING_GAP
        and contrasts.smd_of_numbers((old.mean, new.mean), (old.sd, new.sd)) < LARGE_SMD
        and not (summary.skewed and lower > 0 and higher / lower >= UNIT_RATIO - 1e-9)
    )


def cohort_table(cohort: Cohort, card: ModelCard, pairs: dict[str, Pair]) -> schema.BaselineTable:
    """The baseline table of the development cohort against the new one."""
    keys, omitted = listed_columns(cohort)
    tested = not has_repeated_rows(cohort)
    rows = []
    for pair in (pairs[key] for key in keys):
        test, p = _test(pair) if tested else (None, np.nan)
        skewed = pair.old.skewed or pair.new.skewed
        rows.append(
            schema.BaselineRow(
                column=cohort.columns[pair.key].name,
                view=cohort.columns[pair.key].view,
                summary="counts" if pair.levels else "median_iqr" if skewed else "mean_sd",
                levels=pair.levels,
                overall=None,
                groups=[pair.development, pair.external],
                test=test,
                p=p,
                smd=pair.smd,
            )
        )
    return schema.BaselineTable(
        by="cohort",
        groups=["development", "external"],
        sizes=[card.n_patients, len(cohort.ids)],
        rows=rows,
        omitted=omitted,
    )


def shifts(
    cohort: Cohort,
    pairs: dict[str, Pair],
    ignored: Iterable[schema.Shift],
    harmonised: Collection[str] = (),
) -> list[schema.Shift]:
    """The columns that differ: likely miscodings first, and larger differences first.

    In the `harmonised` views, another scale is a scanner's and no miscoding.
    """
    found = list(ignored)
    clinical = {key for view in harmonised for key in cohort.characteristics(view)}
    for key, pair in pairs.items():
        same_unit = cohort.columns[key].view in harmonised and key not in clinical
        if verdict := _judge(pair, cohort.unseen.get(key, []), same_unit):
            code, wording, details = verdict
            found.append(
                schema.Shift(
                    column=key,
                    view=cohort.columns[key].view,
                    code=code,
                    message=str(wording),
                    wording=wording,
                    details=details,
                    smd=pair.smd,
                    levels=pair.levels,
                    development=pair.development,
                    external=pair.external,
                )
            )
    order = get_args(ShiftCode)
    return sorted(found, key=lambda each: (order.index(each.code), -(each.smd or math.inf)))


def _judge(
    pair: Pair, unseen: list[str], same_unit: bool
) -> tuple[ShiftCode, Message, dict[str, Any]] | None:
    old, new = pair.development, pair.external

    def said(code: str, **values: Any) -> Message:
        return message(f"shift.{code}", column=pair.key, **values)

    if _is_recoded(pair):
        wording = said("coding", now=_values(pair.new), then=_values(pair.old))
        return "coding", wording, {"development": pair.old.levels, "external": pair.new.levels}
    if unseen:  # They go unnamed, since one may be a remark typed for a single patient.
        key = "new_or_rare_levels" if POOLED in pair.old.levels else "new_levels"
        return "new_levels", said(key, n=len(unseen)), {"count": len(unseen)}
    sizes = [each.n + each.missing for each in (old, new)]
    empty = {"development": old.missing / max(1, sizes[0]), "external": new.missing / sizes[1]}
    if abs(empty["external"] - empty["development"]) >= MISSING_GAP:
        gap = contrasts.smd_of_counts([old.n, old.missing], [new.n, new.missing])
        if _beyond_chance(gap, *sizes):
            return "missing", said("missing", **empty), empty
    differs = pair.smd >= LARGE_SMD and _beyond_chance(pair.smd, old.n, new.n)
    ratio = (differs and _unit_ratio(old, new)) or _skewed_unit_ratio(pair)
    if ratio and not same_unit:
        return "scale", said("scale", ratio=ratio), {"ratio": ratio}
    if not differs:
        return None
    if _is_constant(old) != _is_constant(new):
        where = "external" if _is_constant(new) else "development"
        return "constant", said(f"constant_in_{where}"), {"cohort": where}
    if math.isinf(pair.smd):
        return "shifted", said("disjoint"), {}
    return "shifted", said("shifted", smd=pair.smd), {}


def _is_recoded(pair: Pair) -> bool:
    """Whether a number is a few small codes in one cohort and something else in the other."""
    for codes, other in ((pair.old, pair.new), (pair.new, pair.old)):
        own, mean = codes.description, other.description.mean
        if own.mean is None or mean is None or own.n < _FEWEST_FOR_CODES or not codes.levels:
            continue
        # One value alone is a code only if it is the 1 of a flag, against larger amounts.
        lone = len(codes.levels) == 1 and not (own.mean == 1 and mean > _LARGEST_CODE)
        if lone or any(len(level.lstrip("-")) > 1 for level in codes.levels):
            continue
        if other.levels:
            counts = zip(other.levels, other.description.counts, strict=True)
            strange = sum(count for level, count in counts if level not in codes.levels)
            if strange >= STRANGE_SHARE * other.description.n:
                return True
        elif len(codes.levels) <= 2 or pair.smd >= LARGE_SMD:
            return True
    return False


def _values(summary: ColumnSummary) -> Message:
    if not summary.levels:
        return message("shift.amounts", mean=summary.description.mean)
    return message(
        "shift.values" if len(summary.levels) > 1 else "shift.value", levels=summary.levels
    )


def _unit_ratio(old: schema.Description, new: schema.Description) -> float | None:
    """The ratio of the means, if it is large and the spread has changed in step."""
    if old.counts or not (old.mean and new.mean and old.sd and new.sd):
        return None
    ratio = new.mean / old.mean
    if ratio > 0 and max(ratio, 1 / ratio) >= UNIT_RATIO and 0.5 <= new.sd / old.sd / ratio <= 2:
        return ratio
    return None


def _skewed_unit_ratio(pair: Pair) -> float | None:
    """The ratio of the medians, if it is large on the log scale, where no outlier can hide it."""
    old, new = pair.development, pair.external
    if not (pair.old.skewed and old.q1 and old.q3 and old.median and new.median) or old.counts:
        return None
    if min(old.q1, new.median) <= 0 or old.q3 == old.q1:
        return None
    ratio = new.median / old.median
    distance = abs(math.log(ratio)) / math.log(old.q3 / old.q1)  # In interquartile ranges.
    large = max(ratio, 1 / ratio) >= UNIT_RATIO and distance >= 1
    return ratio if large and _beyond_chance(distance, old.n, new.n) else None


def _is_constant(description: schema.Description) -> bool:
    return description.sd == 0 or np.count_nonzero(description.counts) == 1


def _beyond_chance(smd: float, n_old: int, n_new: int) -> bool:
    return min(n_old, n_new) > 0 and smd > _CHANCE * math.sqrt(1 / n_old + 1 / n_new)


def _over(levels: list[str], summary: ColumnSummary) -> schema.Description:
    """The description, with its counts laid out over these levels."""
    own = summary.description
    if levels == summary.levels:
        return own
    known = list(zip(summary.levels, own.counts, strict=True))
    counts = [sum(n for label, n in known if label == level) for level in levels]
    shares = [count / own.n if own.n else None for count in counts]
    return own.model_copy(update={"counts": counts, "shares": shares})


def _test(pair: Pair) -> tuple[contrasts.Test | None, float]:
    """A rank test would need the development cohort's rows, so numbers get Welch's."""
    old, new = pair.development, pair.external
    if pair.levels:
        return contrasts.compare_counts(np.array([old.counts, new.counts]))
    if not (old.sd and new.sd):
        return None, np.nan
    sizes, sds = np.array([old.n, new.n]), np.array([old.sd, new.sd])
    return "welch", contrasts.welch(sizes, np.array([old.mean, new.mean]), sds**2)
