"""How typed text is tidied and compared."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache, wraps
from typing import TypeVar

import numpy as np

from prognofuse.messages import Message, message

Answer = TypeVar("Answer")

# Full-width forms become ASCII. Invisible characters, terminal controls among them, are dropped.
_TIDY: dict[int, int | None] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TIDY |= dict.fromkeys([*range(9), *range(14, 28), *range(0x7F, 0xA0), 0xAD, 0x2060, 0xFEFF])
_TIDY |= dict.fromkeys([0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F)])
_ALL_TWOS = str.maketrans("013456789", "2" * 9)
_DASHES = str.maketrans("‐‑‒–—―−", "-------")
_PROTECTED = re.compile(r"""^(?:="(.*)"|'([=+\-@\d].*))$""")  # Ways to keep Excel off a cell.
_DECIMAL = re.compile(r"-?\d{1,15}(?:[.,]\d+)?(?:e[-+]0\d)?")
_FLOATS = (float, np.floating)
_WHOLE = re.compile(r"(-?\d+)(?:[.,]00?|\.0{4,}|(?:\.0*)?[eE]\+00)")

# Both sets hold keys, as `normalise` makes them. `missing.py` adds the phrases for "no value".
MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)", "<na>", "\\n", "inf", "-inf"}
    | {".", "..", "...", "-", "--", "---", "/", "\\", "?", "??", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {"unknown", "missing", "notdone", "notavailable"}
    | {"未知", "不详", "未查", "未测", "未做", "未检", "未检测", "缺失", "不詳", "未測"}
)
YES = {"1", "yes", "y", "true", "t", "是", "有", "ja", "oui", "checked"}
NO = {"0", "no", "n", "false", "f", "否", "无", "無", "none", "nein", "non", "unchecked"}
NOTHING_WORDS = frozenset({"none", "无", "無"})  # An answer in a category, no value among numbers.

# A study asks the same of each header several times, so the answers for a whole table are kept.
remembered = lru_cache(maxsize=2**17)


def alike_in_series(ask: Callable[[str], Answer]) -> Callable[[str], Answer]:
    """For a question to which one digit is as good as another: `cg01` answers for `cg02` too.

    Most very wide tables have numbered headers. The question is put with 2 for every digit.
    """
    known = remembered(ask)
    return wraps(ask)(lambda header: known(header.translate(_ALL_TWOS)))


def clean(text: str) -> str:
    """Text as it is shown: ordinary width, single spaces, no invisible characters."""
    if text.isascii() and text.isalnum():
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(_TIDY)
    text = " ".join(text.split())
    if text.startswith(("=", "'")) and (found := _PROTECTED.match(text)):
        return found[1] or found[2] or ""
    return text


def normalise(text: str) -> str:
    """A key that is equal for spellings which differ in case, spacing or Unicode form."""
    text = clean(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    return text.casefold().replace(" ", "")


@remembered
def header_key(name: str) -> str:
    """`normalise`, under which headers that differ by underscores also agree."""
    return normalise(name).replace("_", "")


def level_key(text: str) -> str:
    """`normalise`, under which `2`, `02` and `2.0` also agree, as do `yes` and `yes.`"""
    key = normalise(text)
    key = key.rstrip(".。") or key
    return cell_text(float(key.replace(",", "."))) if _DECIMAL.fullmatch(key) else key


def level_label(text: str) -> str:
    """A category as it is shown."""
    text = clean(text)
    return found[1] if (found := _WHOLE.fullmatch(text)) else text


def natural_order(text: str) -> tuple[tuple[int, float, str], ...]:
    """A sort key that puts `T2` before `T10`, whatever the spelling."""
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", level_key(text))
    return tuple((0, float(p), "") if i % 2 else (1, 0.0, p) for i, p in enumerate(parts) if p)


def cell_text(value: object) -> str:
    """A typed cell as text. Numbers too long to be exact keep an exponent, which ids refuse."""
    if isinstance(value, str):
        return value
    if isinstance(value, _FLOATS):
        if math.fabs(value) < 1e15:
            return str(int(value)) if value.is_integer() else str(value)
        return np.format_float_scientific(value) if math.isfinite(value) else ""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, dt.timedelta):
        rest = dt.timedelta(seconds=value.seconds, microseconds=value.microseconds)
        return f"{value.days} days {rest}"  # not shown
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def excerpt(text: str, length: int = 60) -> str:
    """The start of a text, for a message."""
    text = clean(text)
    return text if len(text) <= length else text[: length - 3] + "..."


def similar_names(name: str, names: Iterable[str]) -> list[str]:
    """Up to three of `names` that `name` may be a mistake for."""
    by_key = {normalise(other): other for other in names}
    near = get_close_matches(normalise(name), by_key, n=3, cutoff=0.7)
    return [by_key[key] for key in near or [key for key in by_key if normalise(name) in key][:3]]


def suggest(name: str, names: Iterable[str]) -> Message:
    """A sentence with the nearest names or, if none is near, the first few."""
    names = list(dict.fromkeys(names))
    if near := similar_names(name, names):
        return message("invalid.did_you_mean", names=near)
    return message("tables.columns_are", names=names[:12], n_names=len(names))
