"""What is learnt about a column, and stored in a model to read new files the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, with_config

Kind = Literal["number", "category"]
Mark = Literal[".", ","]

POOLED = "•••"  # The level that stands for all of a column's rare ones, and for unseen ones.


class ColumnRule(BaseModel):
    """How the cells of one column become numbers.

    Attributes
    ----------
    kind : {"number", "category"}
    levels : tuple of str
        The categories, in the order of their codes. A category without levels is never read.
    missing : tuple of str
        Codes for "no value" beyond the usual marks, such as ``"999"``.
    decimal : {".", ","} or None
        Settles ``1,234`` where a new file gives no evidence of its own.
    unit : str
        The unit that may follow a number.
    fraction : bool
        The column holds shares from 0 to 1, so ``12%`` is 0.12 and not 12.
    count : bool
        The column counts or measures from 0, so ``none`` is 0 and not an empty cell.
    declared : bool
        The user declared these categories, so rare ones are not pooled.
    batch : bool
        The categories name batches, such as scanners, by which other columns are harmonised.
        They have no order, and the column is no predictor.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: Mark | None = None
    unit: str = ""
    fraction: bool = False
    count: bool = False
    declared: bool = False
    batch: bool = False

    # A validator of the whole rule would run again for each column that holds it.
    @field_validator("levels")
    @classmethod
    def _levels_suit_kind(cls, levels: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if info.data.get("kind") == "number" and levels:
            raise ValueError("a number has no levels")
        if len(set(levels)) < len(levels):
            raise ValueError("levels must differ")
        return levels


@with_config(extra="forbid")
@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    """A predictor: the view that it came from, its header, and its rule.

    Each fit makes one for every column, so it is validated only when a file is opened.
    """

    view: str
    name: str
    rule: ColumnRule


def spans_a_count(low: float, high: float) -> bool:
    """Whether values of this range start from 0, or from the 1 of a count that omits its zeros."""
    return low == 0 or (low == 1 and high % 1 == 0)


def with_counts(
    columns: Mapping[str, Column], ranges: Mapping[str, tuple[float, float]]
) -> dict[str, Column]:
    """The columns, with `count` set in the rule of each whose range is a count's."""
    marked = dict(columns)
    for key in (key for key, ends in ranges.items() if spans_a_count(*ends)):
        marked[key] = replace(columns[key], rule=_as_count(columns[key].rule))
    return marked


@lru_cache
def _as_count(rule: ColumnRule) -> ColumnRule:
    return rule.model_copy(update={"count": True})


NUMBER = ColumnRule(kind="number")
SHARE = ColumnRule(kind="number", fraction=True)
UNREAD = ColumnRule(kind="category")
