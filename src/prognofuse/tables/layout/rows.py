"""Telling rows of data from headers, titles and totals, by how they resemble the other rows."""

import re
from collections import Counter
from dataclasses import dataclass

from prognofuse.tables.values.infer import DATE
from prognofuse.tables.values.missing import is_missing
from prognofuse.tables.values.names import names_record, names_row_number
from prognofuse.tables.values.numeric.numbers import parse_number
from prognofuse.tables.values.text import normalise

NUMBER, DATED = "<number>", "<date>"
_ALSO_ANSWERS = ("no", "case", "病例")  # Headers of ids, but commoner as cells.
_DIGITS = re.compile(r"\d+")
_PLAIN = re.compile(r"-?\d+\.?\d*")
_TOTAL = re.compile(
    r"(?:(?:grand|sub-?)?totals?|sum|mean|average|avg|median|sd|std|stdev|min|max|count|overall"
    r"|summe|gesamt|合计|总计|小计|总和|总数|共计|汇总|平均[值数]?|均值|中位数|标准差"
    r"|最[大小]值|合計|總計)(?:[:(=±].*|\d+[例人])?|n=\d+|共\d+[例人]"
)


def form(text: str) -> str:
    """What cells of one kind share: `P017` and `P9` have one form, as have all numbers."""
    if _PLAIN.fullmatch(text):
        return NUMBER
    key = normalise(text)
    if is_missing(key):
        return ""
    if parse_number(text):
        return NUMBER
    return DATED if DATE.fullmatch(text) else _DIGITS.sub("0", key)


@dataclass(frozen=True)
class Row:
    """A row's sampled cells. A cell is familiar if other rows have its form in that column."""

    texts: tuple[str, ...]
    forms: tuple[str, ...]
    familiar: frozenset[int]
    strange: frozenset[int]
    after_gap: bool

    @property
    def filled(self) -> list[int]:
        """The columns that hold anything."""
        return [j for j, text in enumerate(self.texts) if text]

    @property
    def labels(self) -> list[int]:
        """The columns that hold words like no other row's."""
        return [j for j in self.strange if self.forms[j] not in (NUMBER, DATED)]

    @property
    def names_id(self) -> bool:
        """Whether a cell is the header of an id column."""
        words = (text for text, f in zip(self.texts, self.forms, strict=True) if f and f != NUMBER)
        return any(
            (names_record(text) or names_row_number(text)) and not text.endswith(":")
            for text in words
            if len(text) < 30
            and any(map(str.isalpha, text))
            and normalise(text) not in _ALSO_ANSWERS
        )


def describe(texts: list[tuple[str, ...]], after_gap: list[bool]) -> list[Row]:
    """Describe rows, given their cleaned cells and whether an empty row comes before each."""
    form_of = {text: form(text) for text in set().union(*texts)}
    forms = [tuple(form_of[text] for text in row) for row in texts]
    different = dict(zip(texts, forms, strict=True))  # A repeated header vouches for nothing.
    counts = [Counter(column) for column in zip(*different.values(), strict=True)]
    rows = []
    for i, row in enumerate(forms):
        present = {j for j, f in enumerate(row) if f}
        familiar = frozenset(j for j in present if counts[j][row[j]] > 1)
        rows.append(Row(texts[i], row, familiar, frozenset(present - familiar), after_gap[i]))
    return rows


def find_header(rows: list[Row]) -> int:
    """The row that is most like a header: many words, none of which recur below."""

    def likeness(i: int) -> tuple[float, bool]:
        row = rows[i]
        remarks = sum(text.endswith(":") or text.startswith("# ") for text in row.texts)
        joined = i + 1 < len(rows) and not rows[i + 1].after_gap
        bonus = 1.5 if row.names_id and len(row.filled) > 1 else 0
        return len(row.labels) + bonus - remarks, joined

    return max(range(min(40, max(len(rows) - 1, 1))), key=likeness)


def continues_header(row: Row, header: Row, below: list[Row]) -> bool:
    """Whether the row under a header holds units or sub-headings, and so is no patient."""
    own = {j for j in row.filled if row.texts[j] != header.texts[j]}
    familiar, labels = row.familiar & own, own.intersection(row.labels)
    if not (labels and below):
        return bool(below) and all(normalise(row.texts[j]) in ("-", "/") for j in own)
    first = min(j for other in below for j in other.filled)
    over_numbers = any(
        2 * sum(other.forms[j] in (NUMBER, DATED) for other in below)
        > sum(bool(other.forms[j]) for other in below)
        for j in labels
    )
    if first not in own or not row.forms[first]:
        return len(labels) > len(familiar) and (over_numbers or len(below) >= 5)
    return over_numbers and first not in familiar and len(labels) > 4 * len(familiar)


def is_footer(row: Row, others: list[Row], *, set_apart: bool) -> bool:
    """Whether a row at the end is a total or a note. `set_apart`: an empty row comes before."""
    first = row.filled[0]
    words = {j for j in row.familiar if row.forms[j] != NUMBER}
    if first not in row.labels or words:
        return False
    text = row.texts[first]
    if _TOTAL.fullmatch(normalise(text)):
        return True
    if len(row.filled) == 1:
        return set_apart or bool(re.search(r"[ :,。]|^[*#注`]", text))
    coded = sum(first in other.familiar for other in others) > len(others) / 2
    short_note = set_apart and coded and len(row.filled) <= 4 and not _DIGITS.search(text)
    return short_note or text.endswith(":")
