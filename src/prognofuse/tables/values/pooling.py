"""Pooling the categories that few patients have, whose text could tell who they are.

A column of remarks that is mostly "none" is read as a category, and each remark becomes a level.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.tables.values.rules import POOLED, ColumnRule
from prognofuse.tables.values.series import ordered_series
from prognofuse.tables.values.text import NO, YES, level_key

FEWEST_PATIENTS = 5  # A summary of fewer would nearly be their rows.
_ANSWERS = YES | NO | {"male", "female", "m", "男", "女", "男性", "女性"}  # They name nobody.


def pooled_labels(levels: Sequence[str], counts: ArrayLike, header: str) -> list[str]:
    """What each level is called in anything that may be shared. Grades and answers are spared."""
    rare = [level for level, n in zip(levels, np.ravel(counts), strict=True) if n < FEWEST_PATIENTS]
    series = ordered_series(levels, header) if rare else None
    grades = series.ranks if series else {}
    hidden = {level for level in rare if level not in grades and level_key(level) not in _ANSWERS}
    return [POOLED if level in hidden else level for level in levels]


def pool(rule: ColumnRule, counts: ArrayLike, header: str) -> tuple[ColumnRule, NDArray[np.intp]]:
    """The rule with its rare levels as one, which comes last, and each old level's new code."""
    labels = rule.levels if rule.declared else pooled_labels(rule.levels, counts, header)
    levels = tuple(sorted(dict.fromkeys(labels), key=POOLED.__eq__))
    position = {level: code for code, level in enumerate(levels)}
    codes = np.array([position[label] for label in labels], dtype=np.intp)
    return rule.model_copy(update={"levels": levels}), codes
