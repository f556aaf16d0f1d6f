"""Units of follow-up time, and which one a header names."""

import re
from collections.abc import Iterable
from typing import Final

from prognofuse.tables.values.names import words
from prognofuse.tables.values.numeric.durations import DAY, SECONDS

DAYS = {unit: SECONDS[unit] / DAY for unit in ("days", "months", "years")}
DEFAULT_UNIT: Final = "months"  # Of follow-up that is counted from dates.

_COUNTED = re.compile(
    r"(?<![a-z\d])\d+ ?(?:years?|yrs?|y|months?|mo?|days?|d)\b|[\d一二两三四五六十]+ ?个?[年月天日]"
    r"|\b(?:one|two|three|five|ten) (?:year|month)\b"
)
_NAMES = {
    "days": re.compile(r"days?\b|\btage\b| d$|天|日数|\b日\b"),
    "months": re.compile(r"months?\b|\b(?:mos?|mons?|mths?|monate)\b| m$|月"),
    "years": re.compile(r"years?\b|\b(?:yrs?|jahre)\b| y$|年(?![龄齡份])"),
}


def evident_unit(header: str) -> str | None:
    """The one unit in `OS_days` or `随访月数`. The 5 years of `5-year OS time` are no unit."""
    text = _COUNTED.sub("", words(header))
    named = [unit for unit, pattern in _NAMES.items() if pattern.search(text)]
    return named[0] if len(named) == 1 else None


def converted(horizon: float, unit: str, other: str, usual: Iterable[float] = ()) -> float:
    """A horizon in another unit, or a `usual` or whole one within 0.5%: 365 days are 12 months."""
    exact = horizon * DAYS[unit] / DAYS[other]
    near = (each for each in (*usual, round(exact)) if abs(each - exact) <= 0.005 * exact)
    return float(next(near, f"{exact:.4g}"))
