"""Keep the text of single patients out of the fits, the results and the model file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.findings import finding
from prognofuse.cohort.model import Comparator
from prognofuse.messages import Fix
from prognofuse.tables import Column, ColumnRule
from prognofuse.tables.values.pooling import FEWEST_PATIENTS, pool


@dataclass(frozen=True)
class Shareable(Cohort):
    """A cohort in which the rare categories of each column are pooled.

    Models are fitted to this type, and results and model cards are made from it alone, so no part
    of them can hold such text.
    """

    @classmethod
    def of(cls, cohort: Cohort, elsewhere: Mapping[str, Mapping[str, int]] | None = None) -> Self:
        """`elsewhere` counts further patients by column and level, such as a model's own."""
        owners = np.arange(len(cohort.ids)) if cohort.groups is None else cohort.groups
        owner = pd.factorize(owners)[0]
        frame, columns = cohort.frame.copy(deep=False), dict(cohort.columns)
        for key, column in cohort.columns.items():
            if not (levels := column.rule.levels):
                continue
            codes = cohort.frame[key].array.codes
            rule, recoded = _pooled(column, codes, owner, (elsewhere or {}).get(key, {}))
            if rule.levels != levels:
                frame[key] = pd.Categorical.from_codes(np.append(recoded, -1)[codes], rule.levels)
                columns[key] = replace(column, rule=rule)
        shareable = replace(
            cls(**vars(cohort)), frame=frame, columns=columns, unseen={}, written={}
        )
        if elsewhere is not None:  # New patients' comparators keep the codes that a model knows.
            return shareable
        against = {key: _pooled_comparator(each, owner) for key, each in cohort.against.items()}
        return replace(shareable, against=against)


def _pooled(
    column: Column, codes: NDArray, owner: NDArray, others: Mapping[str, int]
) -> tuple[ColumnRule, NDArray[np.intp]]:
    """As `pool`, counting each `owner` of rows once. A code of -1 is an empty cell."""
    levels = column.rule.levels
    pairs = pd.unique((owner * len(levels) + codes)[codes >= 0])  # patient and level
    patients = np.bincount(pairs % len(levels), minlength=len(levels))
    patients += [others.get(level, 0) for level in levels]
    return pool(column.rule, patients, column.name)


def _pooled_comparator(comparator: Comparator, owner: NDArray) -> Comparator:
    column, values, *_ = comparator
    comparator = comparator._replace(written=None)
    if not column.rule.levels:
        return comparator
    codes = np.nan_to_num(values, nan=-1).astype(np.intp)
    rule, recoded = _pooled(column, codes, owner, {})
    column = replace(column, rule=rule)
    return comparator._replace(column=column, values=np.append(recoded, np.nan)[codes])


def pooling_findings(cohort: Cohort, shareable: Shareable) -> list[Finding]:
    """A note of the columns in which categories were pooled."""
    keys = [key for key, column in cohort.columns.items() if shareable.columns[key] is not column]
    if not keys:
        return []
    fix = Fix("types", {keys[0]: "category"})
    return [finding("pooled_categories", fix, columns=keys, least=FEWEST_PATIENTS)]


def require_shareable(cohort: Cohort) -> None:
    """For callers that no type checker has seen."""
    if not isinstance(cohort, Shareable):
        raise TypeError("Results are made from a Shareable cohort.")
