"""The labels as results.json and a model file keep them."""

import re
from collections.abc import Collection, Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict

_CHINESE, _LATIN = re.compile("[\u4e00-\u9fff]"), re.compile("[A-Za-z]")


def language_of(text: str) -> str | None:
    """The language that a text's script suggests; None for a bare number or sign."""
    return "zh" if _CHINESE.search(text) else "en" if _LATIN.search(text) else None


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Name(_Stored):
    """One name in both languages. Either may be empty."""

    en: str = ""
    zh: str = ""

    def __bool__(self) -> bool:
        return bool(self.en or self.zh)

    def pick(self, language: str, otherwise: str = "") -> str:
        """The name in a language, else whichever of the other and `otherwise` suits its script."""
        own, other = (self.zh, self.en) if language == "zh" else (self.en, self.zh)
        if own or not other:
            return own or otherwise
        only_otherwise_suits = language_of(otherwise) == language != language_of(other)
        return otherwise if only_otherwise_suits else other


class ColumnNames(_Stored):
    """How one column is shown. Levels are spelt as the results spell them."""

    name: Name = Name()
    unit: Name = Name()
    levels: dict[str, Name] = {}
    order: tuple[str, ...] = ()
    reference: str | None = None

    @property
    def baseline(self) -> str | None:
        """The level that the others are compared with, if the user chose one or gave an order."""
        return self.reference or next(iter(self.order), None)

    def positions(self, levels: Sequence[str]) -> list[int]:
        """The positions of `levels` in the order of display. Those not in `order` come last."""
        rank = {level: position for position, level in enumerate(self.order)}
        return sorted(range(len(levels)), key=lambda k: rank.get(levels[k], len(rank)))


_UNLABELLED = ColumnNames()


class DisplayNames(_Stored):
    """Only what the user stated. `Namer` supplies the rest."""

    columns: dict[str, ColumnNames] = {}  # by a predictor's key, or another column's header
    views: dict[str, Name] = {}
    cohorts: dict[str, Name] = {}
    outcome: Name = Name()
    classes: dict[str, Name] = {}  # of time to event: the event, its absence and competing ones
    time_unit: str | None = None  # only if the study knew none

    def column(self, key: str) -> ColumnNames:
        return self.columns.get(key, _UNLABELLED)

    def of_model(self, keys: Collection[str]) -> Self:
        """Only what a model with these inputs needs. It travels, so it names no site or cohort."""
        columns = {key: own for key, own in self.columns.items() if key in keys}
        return self.model_copy(update={"columns": columns, "cohorts": {}})
