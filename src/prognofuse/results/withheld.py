"""Keep the text of single patients out of the fits, the results and the model file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.findings import finding
from prognofuse.messages import Fix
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
            codes, others = cohort.frame[key].array.codes, (elsewhere or {}).get(key, {})
            pairs = pd.unique((owner * len(levels) + codes)[codes >= 0])  # patient and level
            patients = np.bincount(pairs % len(levels), minlength=len(levels))
            patients += [others.get(level, 0) for level in levels]
            rule, recoded = pool(column.rule, patients, column.name)
            if rule.levels != levels:
                frame[key] = pd.Categorical.from_codes(np.append(recoded, -1)[codes], rule.levels)
                columns[key] = column.model_copy(update={"rule": rule})
        return replace(cls(**vars(cohort)), frame=frame, columns=columns, unseen={}, written={})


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
