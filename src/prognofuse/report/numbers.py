"""How numbers are printed. Rounding happens here and nowhere else."""

import math
from functools import cache
from typing import Self

from prognofuse.results.schema import Estimate, Spread

ABSENT = "–"
_FAR = 100  # The digits of a limit past this say nothing, as of a slope in a small cohort.


class Number(str):
    """A printed number that remembers its value, so that the workbook can store a real number."""

    value: float
    excel_format: str

    def __new__(cls, text: str, value: float, excel_format: str) -> Self:
        number = super().__new__(cls, text.replace("-", "−"))
        number.value, number.excel_format = value, excel_format
        return number


@cache
def _zeros(digits: int) -> str:
    return "0." + "0" * digits if digits else "0"


def count(value: float) -> str:
    return Number(f"{value:,.0f}", value, "#,##0")


def fixed(value: float | None, digits: int = 3) -> str:
    return ABSENT if value is None else Number(f"{value:z.{digits}f}", value, _zeros(digits))


def signed(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ABSENT
    return Number(f"{value:+z.{digits}f}", value, f"+{_zeros(digits)};-{_zeros(digits)}")


def percent(value: float | None, digits: int = 1) -> str:
    return ABSENT if value is None else Number(f"{value:z.{digits}%}", value, _zeros(digits) + "%")


def decimals_for(value: float, figures: int) -> int:
    return max(0, figures - 1 - math.floor(math.log10(abs(value))))


def significant(value: float | None, figures: int = 3) -> str:
    """For quantities in the user's units, whose size is anyone's guess."""
    if value is None:
        return ABSENT
    if value == 0:
        return fixed(value, 0)
    if not 1e-4 <= abs(value) < 1e7:
        return Number(f"{value:.{figures - 1}e}", value, _zeros(figures - 1) + "E+00")
    return fixed(value, decimals_for(value, figures))


def rounded(value: float, figures: int = 3) -> float:
    """For a number that the catalogue prints, as beside its unit."""
    return round(value, decimals_for(value, figures)) if value else 0


def exact(value: float, figures: int = 10) -> str:
    """A setting or a tick, without trailing zeros."""
    return Number(f"{value:z.{figures}g}", value, "General")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else fixed(value)


def span(low: str, high: str) -> str:
    """'0.61–0.80'; with a comma where a dash would run into a sign."""
    return f"{low}, {high}" if set("−<>") & set(low + high) else f"{low}–{high}"


def bounds(measure: Estimate, digits: int = 3) -> str:
    if measure.low is None or measure.high is None:
        return ABSENT
    low, high = fixed(measure.low, digits), fixed(measure.high, digits)
    if abs(measure.estimate or 0) < _FAR:
        low = f"<−{_FAR}" if measure.low < -_FAR else low
        high = f">{_FAR}" if measure.high > _FAR else high
    return span(low, high)


def interval(measure: Estimate | None, digits: int = 3) -> str:
    """'0.712 (0.615–0.803)'."""
    if measure is None or measure.estimate is None:
        return ABSENT
    if measure.low is None or measure.high is None:
        return fixed(measure.estimate, digits)
    return f"{fixed(measure.estimate, digits)} ({bounds(measure, digits)})"


def enough_digits(size: float, least: int) -> int:
    """At least `least` decimals, and up to two more so that something of this size shows."""
    return min(least + 2, max(least, decimals_for(size, 1))) if size else least


def width(measure: Estimate | None) -> float:
    if measure is None or measure.low is None or measure.high is None:
        return 0
    return measure.high - measure.low


def percent_interval(rate: Estimate) -> str:
    """'31.2% (26.0%–36.9%)'."""
    if rate.estimate is None or rate.low is None or rate.high is None:
        return percent(rate.estimate)
    return f"{percent(rate.estimate)} ({span(percent(rate.low), percent(rate.high))})"


def p_statement(value: float | None) -> str:
    """'P = 0.012' or 'P < 0.001', for a sentence."""
    text = p_value(value)
    return f"P < {text[1:]}" if text.startswith("<") else f"P = {text}"


def mean_and_sd(spread: Spread, digits: int = 3) -> str:
    mean = fixed(spread.mean, digits)
    return mean if spread.sd is None else f"{mean} ± {fixed(spread.sd, digits)}"
