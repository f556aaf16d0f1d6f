"""Dates as people and programs write them. The time of day is dropped."""

import calendar
import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, message
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.numeric.numbers import Reading
from prognofuse.tables.values.text import NOTHING_WORDS, clean, excerpt, normalise

DateOrder = Literal["dmy", "mdy", "ymd"]

_EXCEL_ZERO, _SPSS_ZERO = dt.date(1899, 12, 30).toordinal(), dt.date(1582, 10, 14).toordinal()
# Stata and SAS count days from 1960 and R from 1970, so their numbers lie below Excel's for 1975.
_LEAST_SERIAL, _LEAST_EXCEL_SERIAL, _MOST_SERIAL = 10_000, 27_395, 80_000
_REAL_YEARS = range(1905, 2500)  # Outside lie placeholders, such as 1900-01-01 and 9999-12-31.
_OTHER_ZEROS = (dt.date(1960, 1, 1).toordinal(), dt.date(1970, 1, 1).toordinal())
_LISTED, _BEYOND_CHANCE = 5, 8

_CLOCK = re.compile(
    r"(?:[ t,:]+|(?<=[日号]))(?:(?:星期|周)\w ?)?(?:[上下]午 ?)?\d\d?[:时]\d.*$| ?(?:星期|周)\w$"
)
_NO_DAY = r"(?:00|99|u[nk]k?|nk|xx|--|\?\?)"
_YEAR_FIRST = re.compile(
    rf"(\d{{4}}|\d\d(?= ?年)) ?[-/. 年_] ?(\d\d?)(?: ?[-/. 月_] ?(?:{_NO_DAY}|(\d\d?))?)? ?[日号.]?"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\.?")
_WITHOUT_MARKS = (
    re.compile(r"((?:19|20)\d\d)([01]\d)(\d\d)(?:\d{4}|\d{6})?(?:\.0+)?"),  # Perhaps with a clock.
    re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)"),
    re.compile(r"(\d\d)(\d\d)(\d\d)"),
)
_MONTH_AND_YEAR = re.compile(rf"(?:{_NO_DAY}[-/. ])?(\d\d?)[-/.](\d{{4}})")
_NAMED_MONTH_AND_YEAR = re.compile(rf"(?:{_NO_DAY}[-/ ]?)?([a-z]{{3,9}})[-/ .,']*(\d{{4}}|\d\d)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d\d)?")
_CALENDAR = parser.parserinfo()  # Its two-digit years lie within 50 years of today.


class Span(NamedTuple):
    """The first and last day that a cell may mean, as ordinals. They differ if it has no day."""

    first: int
    last: int
    anchored: bool = True  # False for a count of days from a zero that is not known


class Dates(NamedTuple):
    """The `Span` of each row: NaN where the cell is empty."""

    first: NDArray[np.float64]
    last: NDArray[np.float64]
    anchored: NDArray[np.float64]

    @property
    def middle(self) -> NDArray[np.float64]:
        return (self.first + self.last) // 2


Readings = dict[str, Span]  # Under each order that makes a date; under "" if none is needed.


def read_dates(
    cells: Cells, missing: tuple[str, ...] = (), order: DateOrder | None = None
) -> Dates:
    """One date a row. `order` answers for a column whose own cells leave day and month open."""
    readings = _read_cells(cells, missing)
    spans = _settle(cells, {i: each for i, each in readings.items() if each}, order)
    if strays := sorted({*(readings.keys() - spans.keys()), *_stand_ins(spans)}):
        raise refusal_of_cells("dates.unreadable", cells, strays)
    table = np.full((len(cells.distinct.texts), 3), np.nan)
    table[list(spans)] = np.reshape(list(spans.values()), (-1, 3))
    return Dates(*table[cells.distinct.codes].T)


def are_dates(cells: Cells, missing: tuple[str, ...] = ()) -> bool:
    """Whether most of the cells that hold a digit are dates, in whatever order."""
    readings, texts = _read_cells(cells, missing), cells.distinct.texts
    with_digits = [i for i in readings if any(map(str.isdigit, texts[i]))]
    return 2 * sum(bool(readings[i]) for i in with_digits) > len(with_digits)


def refusal_of_cells(code: str, cells: Cells, distinct: Sequence[int]) -> InputError:
    """Names the first rows that hold these distinct texts, with the fix that would blank them."""
    texts, _, codes = cells.distinct
    rows = np.flatnonzero(np.isin(codes, distinct))
    lines = [_cell(cells, row) for row in rows[:_LISTED]]
    if len(rows) > _LISTED:
        lines.append(message("tables.more_strays", n=len(rows) - _LISTED))
    fix = Fix("missing", [f"{cells.name}={clean(texts[i])}" for i in distinct[:_LISTED]])
    return InputError(code, place=cells.place(*rows[:_LISTED]), fix=fix, lines=lines)


def _cell(cells: Cells, row: int) -> Message:
    text = excerpt(cells.distinct.texts[cells.distinct.codes[row]])
    return message("dates.cell", cells.place(row), text=text)


def _first_cell(cells: Cells, distinct: int) -> Message:
    return _cell(cells, int(np.argmax(cells.distinct.codes == distinct)))


def _read_cells(cells: Cells, missing: tuple[str, ...]) -> dict[int, Readings]:
    """The readings of each distinct text that holds something."""
    keys, written = Reading(cells, missing).keys, cells.distinct.texts
    texts = {i: _without_clock(written[i]) for i, key in keys.items() if key not in NOTHING_WORDS}
    respelt = _respell_months(set(texts.values()))
    parsed = {text: _parse(respelt.get(text, text)) for text in set(texts.values())}
    return {i: parsed[text] for i, text in texts.items()}


def _without_clock(text: str) -> str:
    text = clean(text).casefold()
    if not text.isascii():
        text = " ".join(map(normalise, text.split())).replace("。", ".")
    return _CLOCK.sub("", text)


def _respell_months(texts: set[str]) -> dict[str, str]:
    """Months that were typed as numbers, which only the whole column explains."""
    respelt: dict[str, str] = {}
    six_digits = [text for text in texts if re.fullmatch(r"\d{6}", text)]
    if all(re.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])", text) for text in six_digits):
        respelt |= {text: f"{text[:4]}-{text[4:]}" for text in six_digits}
    # A spreadsheet turns 2020.10 into 2020.1, which is October only where January is 2020.01.
    dotted = {text: found[1] for text in texts if (found := re.fullmatch(r"\d{4}\.(\d\d?)", text))}
    if "10" not in (months := set(dotted.values())):
        padded = any(month[0] == "0" for month in months) and months.isdisjoint("23456789")
        respelt |= {text: f"{text}0" if padded else "" for text in dotted if dotted[text] == "1"}
    return respelt


def _parse(text: str) -> Readings:
    """What one cell may mean. Nothing, if it is no date."""
    if found := next(filter(None, (form.fullmatch(text) for form in _WITHOUT_MARKS)), None):
        text = "-".join(found.groups())
    readings: dict[str, Span | None]
    if found := _YEAR_FIRST.fullmatch(text):
        readings = {"": _span(*found.groups())}
    elif found := _MONTH_AND_YEAR.fullmatch(text):
        readings = {"": _span(found[2], found[1])}
    elif found := _YEAR_LAST.fullmatch(text):
        a, _, b, c = found.groups()
        readings = {"dmy": _span(c, b, a), "mdy": _span(c, a, b)}
        if len(a) == len(c) == 2:
            readings["ymd"] = _span(a, b, c)
    elif _NUMBER.fullmatch(text):
        readings = {"": _counted(float(text.replace(",", ".")))}
    else:
        readings = {"": _with_month_name(text)}
    return {order: span for order, span in readings.items() if span}


def _span(year: str | int, month: str | int, day: str | int | None = None) -> Span | None:
    try:
        full_year = _CALENDAR.convertyear(int(year), century_specified=len(str(year)) > 2)
        first = dt.date(full_year, int(month), 1 if day is None else int(day))
    except ValueError:
        return None
    if first.year not in _REAL_YEARS:
        return None
    more_days = calendar.monthrange(first.year, first.month)[1] - 1 if day is None else 0
    return Span(first.toordinal(), first.toordinal() + more_days)


def _counted(number: float) -> Span | None:
    """Excel's days, another program's days, or SPSS's seconds."""
    if _LEAST_SERIAL <= number < _MOST_SERIAL:
        day = _EXCEL_ZERO + int(number)
        return Span(day, day, anchored=number >= _LEAST_EXCEL_SERIAL)
    if 1.1e10 < number < 1.7e10:
        day = _SPSS_ZERO + int(number // 86_400)
        return Span(day, day)
    return None


def _with_month_name(text: str) -> Span | None:
    if found := _NAMED_MONTH_AND_YEAR.fullmatch(text):
        month = _CALENDAR.month(found[1])
        return _span(found[2], month) if month else None
    if len(text) > 40 or not any(map(_CALENDAR.month, re.findall(r"[a-z]+", text))):
        return None
    try:  # The parser fills a missing part from the default, so two defaults show any gap.
        a, b = (parser.parse(text, default=dt.datetime(2000 + 4 * k, 1, k)) for k in (1, 2))
    except (ValueError, OverflowError):
        return None
    return _span(a.year, a.month, a.day if a.day == b.day else None) if a.year == b.year else None


def _settle(cells: Cells, readings: dict[int, Readings], order: str | None) -> dict[int, Span]:
    """One reading for each cell, by the order that the whole column allows."""
    evident = {i: each[""] for i, each in readings.items() if "" in each}
    ordered = {i: each for i, each in readings.items() if i not in evident}
    _require_one_reader(cells, evident, ordered)
    groups = defaultdict(dict, {"": ordered})
    if not _common_orders(ordered.values()):  # Typists who differ in order may differ in marks too.
        groups.clear()
        for i, each in ordered.items():
            groups[re.sub(r"\d", "", _without_clock(cells.distinct.texts[i]))][i] = each
    for group in groups.values():
        evident |= _in_one_order(cells, group, order)
    return evident


def _common_orders(readings: Iterable[Readings]) -> list[str]:
    readings = list(readings)
    return [order for order in ("dmy", "mdy", "ymd") if all(order in each for each in readings)]


def _in_one_order(cells: Cells, group: dict[int, Readings], asked: str | None) -> dict[int, Span]:
    orders, today = _common_orders(group.values()), dt.date.today().toordinal()
    if asked in orders:
        orders = [asked]
    elif "ymd" in orders:  # Days that are taken for years soon lie in the future.
        past = [o for o in orders if all(each[o].first <= today for each in group.values())]
        orders = past or orders
    spans = {i: {each[o] for o in orders or each} for i, each in group.items()}
    doubtful = next((i for i, choices in spans.items() if len(choices) > 1), None)
    if doubtful is None:
        return {i: choices.pop() for i, choices in spans.items()}
    cell = _first_cell(cells, doubtful)
    place = cells.place()._replace(rows=tuple(cell.values["rows"]))
    if not orders:
        proofs = {next((i for i in group if o not in group[i]), doubtful) for o in ("dmy", "mdy")}
        lines = [_first_cell(cells, i) for i in sorted(proofs)]
        raise InputError("dates.two_orders", place=place, cell=cell, lines=lines)
    fixes = [Fix("date_order", each) for each in orders]
    days = [dt.date.fromordinal(group[doubtful][each].first).isoformat() for each in orders]
    choices = [message("dates.choice", fix=f, date=day) for f, day in zip(fixes, days, strict=True)]
    raise InputError("dates.ambiguous", place=place, fix=fixes, cell=cell, choices=choices)


def _require_one_reader(cells: Cells, evident: dict[int, Span], rest: dict[int, Readings]) -> None:
    """A spreadsheet that expects the other order swaps what dates it can, and leaves the rest."""
    days = [dt.date.fromordinal(span.first).day for span in evident.values()]
    left_over = not any({"dmy", "mdy"} <= each.keys() for each in rest.values())
    if min(len(days), len(rest)) >= _BEYOND_CHANCE and 1 < max(days) <= 12 and left_over:
        lines = [_first_cell(cells, next(iter(each))) for each in (evident, rest)]
        raise InputError("dates.half_converted", place=cells.place(), lines=lines)


def _stand_ins(spans: dict[int, Span]) -> list[int]:
    """The zero of Stata's or R's calendar, years away from every other date, is no date."""
    zeros = [i for i, span in spans.items() if span.first == span.last in _OTHER_ZEROS]
    others = np.array([span.first for i, span in spans.items() if i not in zeros])
    return [i for i in zeros if not (np.abs(others - spans[i].first) < 5 * 365).any()]
