"""Keep one patient's own text out of the results and the model file.

A column of remarks that is mostly "none" is read as a category, and each remark becomes a level.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.predictor import Model
from prognofuse.tables import Column

MARK = "•••"
_CODE = re.compile(r"[\x20-\x7e]{1,4}")  # Such as T4b, which names nobody.

Marks = Mapping[str, Mapping[str, str]]  # column -> level -> its stand-in


def stand_ins(levels: Sequence[str], counts: Sequence[int], fewest: int = 2) -> list[str]:
    """The levels, with a numbered mark for each whose count is below `fewest`."""
    pairs = zip(levels, counts, strict=True)
    rare = [level for level, n in pairs if n < fewest and not _CODE.fullmatch(level)]
    marks = {level: f"{MARK}{number}" for number, level in enumerate(rare, 1)}
    return [marks.get(level, level) for level in levels]


@dataclass(frozen=True)
class Shareable(Cohort):
    """A cohort in which every level of a single patient has given way to its mark.

    Results and model cards are made from this type alone, so no part of them can hold such text.
    """

    _marks: Marks = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        owners = np.arange(len(cohort.ids)) if cohort.groups is None else cohort.groups
        owner = pd.factorize(owners)[0]
        frame, marks = cohort.frame.copy(deep=False), {}
        for key, column in cohort.columns.items():
            if levels := column.rule.levels:
                codes = cohort.frame[key].array.codes
                pairs = pd.unique((owner * len(levels) + codes)[codes >= 0])  # patient and level
                patients = np.bincount(pairs % len(levels), minlength=len(levels))
                if (shown := stand_ins(levels, patients.tolist())) != list(levels):
                    frame[key] = frame[key].cat.rename_categories(shown)
                    marks[key] = dict(zip(levels, shown, strict=True))
        withheld = {"frame": frame, "columns": _renamed(cohort.columns, marks), "unseen": {}}
        return cls(**vars(cohort) | withheld, _marks=marks)

    def marked(self, model: Model) -> Model:
        """A model with the same marks. A new patient with such a level then counts as empty."""
        return model.model_copy(update={"columns": _renamed(model.columns, self._marks)})


def require_shareable(cohort: Cohort) -> None:
    """For callers that no type checker has seen."""
    if not isinstance(cohort, Shareable):
        raise TypeError("Results are made from a Shareable cohort.")


def _renamed(columns: Mapping[str, Column], marks: Marks) -> dict[str, Column]:
    renamed = dict(columns)
    for key, shown in marks.items():
        rule = columns[key].rule
        rule = rule.model_copy(update={"levels": tuple(shown[level] for level in rule.levels)})
        renamed[key] = columns[key].model_copy(update={"rule": rule})
    return renamed
