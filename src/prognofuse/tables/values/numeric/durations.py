"""Lengths of time: `2 days 06:00:00`, `30:15:00`, `2h 30min`, `1年3个月`, `PT2H30M`."""

import datetime as dt
import re
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from prognofuse.tables.values.names import words
from prognofuse.tables.values.text import cell_text, clean

DAY = 86_400.0
SECONDS = {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0, "days": DAY, "weeks": 7 * DAY}
SECONDS |= {"months": 365.25 * DAY / 12, "years": 365.25 * DAY}
_SPELLINGS = {
    "seconds": "seconds?|secs?|s|秒",
    "minutes": "minutes?|mins?|分钟",
    "hours": "hours?|hrs?|h|小时",
    "days": "days?|d|天",
    "weeks": "weeks?|wks?|周",
    "months": "months?|mos?|个?月",
    "years": "years?|yrs?|年",
}
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?|(?P<overflow>1900-01-\d\d) ?)?"
    r"(?:(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?)?"
)
_AMOUNT = r"\d+(?:\.\d+)?"
_IN_PARTS = re.compile(
    rf"(?P<iso>p)?(?:(?P<days>{_AMOUNT}) ?(?:{_SPELLINGS['days']}),? ?)?t?"
    rf"(?:(?P<hours>{_AMOUNT}) ?(?:{_SPELLINGS['hours']}|时),? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?(?:{_SPELLINGS['minutes']}|m|分),? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:{_SPELLINGS['seconds']}))?"
)
_YEARS_AND_MONTHS = re.compile(
    rf"(?P<years>\d\d?) ?(?:{_SPELLINGS['years']}|y)[,零又]? ?"
    r"(?P<months>\d\d?) ?(?:months?|mos?|m|个月)"  # 19年3月 is a date.
)
_NAMES_DURATION = re.compile(
    r"\b(?:duration|length|stay|los|elapsed|interval|delay|wait(?:ing)?|follow ?up|survival)\b"
    r"|\btime to\b|时长|用时|耗时|历时|持续|间隔|随访|生存"
)


class Duration(NamedTuple):
    """`evident` is false if the cell could also be a time of day, as `5:06` could."""

    seconds: float
    evident: bool


def parse_duration(text: str, *, in_sheet: bool = False) -> Duration | None:
    """Read one cell, or return None if it is no length of time."""
    text = clean(text).casefold()
    if (found := _CLOCK.fullmatch(text)) and found["overflow"]:
        # A spreadsheet's clock format turns 30 hours into 6 o'clock on its first day.
        days = int(found["overflow"][-2:])
        return Duration(days * DAY + _seconds(found), False) if in_sheet else None
    if found and found["hours"]:
        past_midnight = bool(found["seconds"]) and int(found["hours"]) > 24
        return Duration(_seconds(found), bool(found["days"]) or past_midnight)
    if found := _YEARS_AND_MONTHS.fullmatch(text):
        return Duration(sum(int(found[u]) * SECONDS[u] for u in ("years", "months")), True)
    if not (found := _IN_PARTS.fullmatch(text)):
        return None
    n_parts = sum(bool(found[unit]) for unit in ("days", "hours", "minutes", "seconds"))
    is_iso = text.startswith("pt")  # Alone, 2h is a number with a unit, and P2D may be an id.
    return Duration(_seconds(found), True) if n_parts > 1 or (n_parts and is_iso) else None


def _seconds(found: re.Match[str]) -> float:
    return sum(float(found[u] or 0) * SECONDS[u] for u in ("days", "hours", "minutes", "seconds"))


def clock_text(seconds: float) -> str:
    """A stored time as `parse_duration` reads it, without starting again at midnight."""
    length = dt.timedelta(seconds=seconds)
    return cell_text(length) if length.days else str(length)


def time_unit(text: str) -> str | None:
    """The key of `SECONDS` that a unit's spelling means."""
    return next((unit for unit, form in _SPELLINGS.items() if re.fullmatch(form, text)), None)


def unit_in_header(header: str) -> str | None:
    """The unit of time that ends a header, as in `stay (h)`, `os_months` or `住院天数`."""
    name = re.sub(r"(小时|分钟|天|周|月|年)数?$", r" \1", words(header))
    return time_unit(name.rpartition(" ")[2])


def names_duration(header: str) -> bool:
    """Whether the header promises a length of time, and not a time of day."""
    name = words(header)
    counted = unit_in_header(header) and not name.endswith(("day", "hour"))  # As in "time of day".
    return bool(counted or _NAMES_DURATION.search(name))


def fitting_unit(seconds: Sequence[float]) -> str:
    """The unit in which such lengths of time are usually given."""
    if any(seconds) and not any(each % SECONDS["months"] for each in seconds):
        return "months"
    if median(seconds) >= 2 * DAY or not any(each % DAY for each in seconds):
        return "days"
    return "hours" if median(seconds) >= SECONDS["hours"] else "minutes"
