"""Every input of a table of new patients, judged as a whole column."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from prognofuse.applicability.checks.coding import (
    Recoding,
    is_dichotomised,
    judge_codes,
    judge_labels,
)
from prognofuse.applicability.checks.reference import Reference
from prognofuse.applicability.checks.units import Scale, is_far, judge_scale, likely_factor
from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.adjustments import TO_FILL
from prognofuse.cohort.reading.known.inputs import Inputs, whole_columns
from prognofuse.errors import refuse_first
from prognofuse.messages import Fix, Message, message
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.model import runs_of_rows
from prognofuse.tables.values.apply_rules import nearest_level
from prognofuse.tables.values.rules import POOLED
from prognofuse.tables.values.text import cell_text

_SCANNER_SHARE = 0.5  # Another scanner moves fewer of a view's features than this.
_MOST_FIXES = 20
_MOST_JUDGED = 5000  # Patients, which are plenty to show a unit.


def check_columns(
    references: Sequence[Reference],
    values: Floats | Inputs,
    written: Mapping[str, Texts],
    kept: Collection[str],
    harmonise: Callable[[Floats], Mapping[int, Floats]] | None = None,
) -> list[str]:
    """Refuse the columns that are evidently in another unit or coding, and list the doubtful ones.

    `written` holds the texts of cells that were not read as they stand. `kept` are vouched for.
    `harmonise` gives, by position, the values that the model makes of any columns that it adjusts.
    """
    problems: list[Message] = []
    scales: dict[int, Scale] = {}
    sample = _sample(values)
    harmonised = harmonise(sample) if harmonise else {}
    # Every cell counts towards a coding, but the sample shows a unit.
    is_coded = [bool(each.codes) or each.key in written for each in references]
    coded = whole_columns(values, np.flatnonzero(is_coded).tolist())
    for j, reference in enumerate(references):
        column, texts = next(coded) if is_coded[j] else sample[:, j], written.get(reference.key)
        if texts is not None and (question := _ask_about_none(reference, column, texts)):
            problems.append(question)
        if reference.key in kept or reference.column.rule.batch:
            continue
        if recoding := _judge_coding(reference, column, texts):
            problems.append(_other_coding(reference, recoding))
        elif reference.codes:
            continue
        elif is_dichotomised(reference, sample[:, j]):
            problems.append(_dichotomised(reference, sample[:, j]))
        elif scale := judge_scale(reference, sample[:, j], len(references)):
            adjusted = harmonised.get(j)
            if adjusted is None or not _is_batch_offset(
                reference, scale, adjusted, len(references)
            ):
                scales[j] = scale

    evident = _evident(references, scales)
    for j, column in zip(evident, whole_columns(values, evident), strict=True):
        problems.append(_other_unit(references[j], column, scales[j]))
    refuse_first(problems, "doubt.more_columns")
    return [references[j].key for j in scales]


def _sample(values: Floats | Inputs) -> Floats:
    """Patients drawn from the whole table, with each column's values side by side in memory."""
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:_MOST_JUDGED])
    sample = np.empty((len(rows), values.shape[1]), order="F")
    for run in runs_of_rows(*sample.shape):
        sample[run] = values[rows[run]]
    return sample


def _is_batch_offset(reference: Reference, scale: Scale, adjusted: Floats, n_columns: int) -> bool:
    """Whether a column that seems rescaled is like those of development, once it is harmonised.

    The development median may be one large scanner's, so positive values are held to the range.
    """
    if scale.verdict == "mixed":
        return False
    if reference.low > 0:
        return bool(reference.low <= np.nanmedian(adjusted) <= reference.high)
    return judge_scale(reference, adjusted, n_columns) is None


def _evident(references: Sequence[Reference], scales: Mapping[int, Scale]) -> list[int]:
    """The columns in another unit. Another scanner can move some computed features just as far."""
    far = [j for j, scale in scales.items() if scale.verdict != "doubtful"]
    computed = [each.column.view if each.is_feature else None for each in references]
    sizes, moved = Counter(computed), Counter(computed[j] for j in far)
    return [
        j
        for j in far
        if computed[j] is None or moved[computed[j]] >= _SCANNER_SHARE * sizes[computed[j]]
    ]


def _judge_coding(reference: Reference, values: Floats, texts: Texts | None) -> Recoding | None:
    rule = reference.column.rule
    if rule.kind == "number":
        return judge_codes(reference, values) if reference.codes else None
    if texts is None:
        return None
    unseen = Counter(texts[texts != ""].tolist())
    graded = [label for label in unseen if nearest_level(label, rule, reference.column.name)]
    unknown = Counter({label: n for label, n in unseen.items() if label not in graded})
    counts = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(rule.levels))
    known = Counter(dict(zip(rule.levels, counts.tolist(), strict=True)))
    del known[POOLED]  # Those are the unknown ones.
    return judge_labels(reference, unknown, known)


def _ask_about_none(reference: Reference, values: Floats, texts: Texts) -> Message | None:
    """In a count, `none` has been read as 0. Where nobody can have 0, it means "not known"."""
    unsettled = list(dict.fromkeys(texts[(texts != "") & np.isnan(values)].tolist()))
    if reference.column.rule.kind != "number" or not unsettled:
        return None
    quantity = reference.quantity
    is_amount = not quantity or quantity.is_amount
    if reference.low < 0 or not is_amount:
        return None
    key = reference.key
    zero = Fix("recode", [f"{key}:{text}=0" for text in unsettled])
    empty = Fix("missing", [f"{key}={text}" for text in unsettled])
    return message("doubt.none", fix=[zero, empty], column=key, texts=unsettled)


def _other_coding(reference: Reference, recoding: Recoding) -> Message:
    key, matches = reference.key, recoding.matches
    known = reference.column.rule.levels or [cell_text(code) for code in reference.codes]
    changes = [f"{key}:{old}={new}" for old, new in matches.items()][:_MOST_FIXES]
    cure = "likely" if changes else "open"
    return message(
        f"doubt.coding_{cure}",
        fix=[Fix("recode", changes or None), Fix("keep", [key])],
        column=key,
        strange=recoding.strange[:_MOST_FIXES],
        n_strange=len(recoding.strange),
        n=recoding.n_patients,
        known=known,
        example=Fix("recode", [f"{key}:{recoding.strange[0]}={TO_FILL}"]).as_flags(),
    )


def _dichotomised(reference: Reference, values: Floats) -> Message:
    return message(
        "doubt.dichotomised",
        fix=Fix("keep", [reference.key]),
        column=reference.key,
        codes=[cell_text(np.nanmin(values)), cell_text(np.nanmax(values))],
        low=reference.low,
        high=reference.high,
    )


def _other_unit(reference: Reference, values: Floats, scale: Scale) -> Message:
    key, keep = reference.key, Fix("keep", [reference.key])
    about: dict[str, Any] = {"column": key, "low": reference.low, "high": reference.high}
    far = np.unique(values[is_far(reference, values)])
    if len(far) == 1 and (far[0] == 0 or set(cell_text(far[0])) <= set("-789.")):  # Or 999.
        fix = Fix("missing", [f"{key}={cell_text(far[0])}"])
        return message("doubt.missing_code", fix=[fix, keep], value=far[0], **about)
    if scale.verdict == "mixed":
        return message("doubt.mixed_units", fix=keep, share=scale.far_share, **about)
    about["least"], about["most"] = np.nanquantile(values, [0.1, 0.9], method="nearest")
    if formula := _likely_formula(reference, scale):
        return message(
            "doubt.unit_likely", fix=[Fix("convert", [f"{key}={formula}"]), keep], **about
        )
    example = Fix("convert", [f"{key}={TO_FILL}"]).as_flags()
    return message("doubt.unit_open", fix=[Fix("convert"), keep], example=example, **about)


def _likely_formula(reference: Reference, scale: Scale) -> str | None:
    ratio = scale.ratio
    if ratio and reference.quantity and reference.quantity.formulas:
        return reference.quantity.formulas[ratio > 1]
    if not (ratio and (factor := likely_factor(reference, ratio, scale.error))):
        return None
    return f"{factor:.10g}" if factor > 1 else f"1/{1 / factor:.10g}"
