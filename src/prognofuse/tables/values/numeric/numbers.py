"""Numbers as people write them: `<0.5`, `12%`, `1,234.5`, `3,5`, `65岁`."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.messages import Fix, message
from prognofuse.tables.values.cells import Cells, Origin
from prognofuse.tables.values.missing import is_missing
from prognofuse.tables.values.numeric.durations import (
    SECONDS,
    fitting_unit,
    names_duration,
    parse_duration,
    time_unit,
    unit_in_header,
)
from prognofuse.tables.values.numeric.percentages import (
    are_shares,
    formatted_afterwards,
    may_be_ratios,
)
from prognofuse.tables.values.numeric.plain import TEXT_TYPES, joined_blocks, may_hold, read_plain
from prognofuse.tables.values.numeric.quantities import names_an_amount
from prognofuse.tables.values.rules import ColumnRule, Mark, spans_a_count
from prognofuse.tables.values.text import (
    NOTHING_WORDS,
    clean,
    excerpt,
    level_key,
    normalise,
)

Use = Literal["predictor", "time", "saved_model"]

UNIT = (
    r"%|‰|周?岁|歲|天|周|个?月|年|小时|分钟|次(?:/分)?|分|个|枚|公斤|厘米|毫米|°c|℃|bpm|mmhg|kpa"
    r"|years?|yrs?|months?|weeks?|days?|hours?|min|c?gy|[kmµμn]g|[cm]m[23²³]?|m[2²]|ml|cc|fl"
    r"|[a-zµμ]{1,5}/[a-zµμ]{1,3}[23²³]?|[×x*] ?10(?:\^?\d\d?|[⁹¹²³⁶]+)/[mµμu]?l"
)
OPEN_END = r"[及或]?以[上下]|(?:or|and) ?(?:older|over|above|more|younger|under|below|less)"
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥⩽⩾≦≧~≈约]|[大小]于)? ?(?P<sign>[-+−–]?)"
    r"(?P<digits>[0-9]+(?:[., '’][0-9]+)*\.?|[.,][0-9]+)(?P<power>e[-+]?[0-9]{1,3})?"
    rf"(?P<plus>\+)? ?(?P<unit>{UNIT})?(?: ?(?P<open>{OPEN_END}))?(?: ?[↑↓]+)?",
    re.IGNORECASE,
)
_GROUPED = r"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
_WITH_POINT = re.compile(_GROUPED.format(mark=".", other=","))
_WITH_COMMA = re.compile(_GROUPED.format(mark=",", other="."))
_NO_GROUPS = str.maketrans("", "", ", '’")
_SWAP_MARKS = str.maketrans(".,", ",.")
_SHOWS_MARK = r"^\s*[-+<>]?(\d*{0}(\d\d?|\d{{4,}})|(0|\d{{4,}}|\d+{1}\d{{3}}){0}\d+)\s*%?\s*$"
MARKED_ROWS = 2000  # The first of them tell a table's decimal mark.


class Written(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma (NaN: impossible)."""

    point: float
    comma: float
    bound: str
    unit: str


def parse_number(text: str) -> Written | None:
    """Read one cell, or return None if it is no number."""
    found = _NUMBER.fullmatch(clean(text))
    if not found:
        return None
    digits, power = found["digits"], found["power"] or ""
    sign = "-" if found["sign"] not in ("", "+") else ""
    point = comma = math.nan
    if _WITH_POINT.fullmatch(digits):
        point = float(sign + digits.translate(_NO_GROUPS) + power)
    if _WITH_COMMA.fullmatch(digits):
        comma = float(sign + digits.translate(_SWAP_MARKS).translate(_NO_GROUPS) + power)
    if not (math.isfinite(point) or math.isfinite(comma)):
        return None
    if found["plus"] and point < 10 and not found["unit"]:  # 90+ is a bound, but 2+ a grade.
        return None
    bound = found["bound"] or found["plus"] or found["open"] or ""
    return Written(point, comma, bound, (found["unit"] or "").casefold())


def with_evident_mark(origin: Origin, samples: Iterable[pa.Array]) -> Origin:
    """Let the table's own cells, where they show a decimal mark, overrule what its format hints.

    The `samples` hold the text of its first `MARKED_ROWS` rows.
    """
    comma, point = hinted = origin.hinted or (origin.comma, origin.point)
    hints = replace(origin, comma=comma, point=point)
    return replace(_shown_marks(hints, samples), hinted=hinted)


def first_texts(
    arrays: Iterable[pa.Array], rows: NDArray[np.intp] | None = None
) -> Iterator[pa.Array]:
    """The samples for `with_evident_mark`, from whole columns or from some `rows` of them."""
    texts = [array for array in arrays if array.type in TEXT_TYPES]
    n_rows = len(texts[0]) if texts else 0
    first = (np.arange(n_rows) if rows is None else rows)[:MARKED_ROWS]
    for _, cells in joined_blocks(texts if n_rows else []):
        if may_hold(cells, ",") or may_hold(cells, "."):
            yield cells.take((np.arange(0, len(cells), n_rows)[:, None] + first).ravel())


def _shown_marks(origin: Origin, samples: Iterable[pa.Array]) -> Origin:
    def shows(cells: pa.Array, mark: str, other: str) -> bool:
        if not may_hold(cells, mark):
            return False
        pattern = _SHOWS_MARK.format(re.escape(mark), re.escape(other))
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

    commas = points = False
    for cells in samples:
        commas, points = commas or shows(cells, ",", "."), points or shows(cells, ".", ",")
    if not commas:
        return origin.using(".") if points else origin
    if not points and origin.point == "doubtful":
        return origin.using(",")
    return replace(origin, comma="doubtful" if points else "decimal", point="doubtful")


def origin_of(source: str, arrays: Collection[pa.Array]) -> Origin:
    """The origin of typed columns, whose rows count from 1."""
    n_rows = max(map(len, arrays), default=0)
    return with_evident_mark(Origin(source, np.arange(1, n_rows + 1)), first_texts(arrays))


def plain_numbers(cells: Cells, missing: Sequence[str]) -> NDArray[np.float64] | None:
    """The column's values if no cell needs a closer look, else None."""
    for _, (values, is_plain) in read_plain([cells.array], cells.origin.point):
        if is_plain[0]:
            return without_codes(values[:, 0], missing)
    return None


def without_codes(values: NDArray[np.float64], missing: Sequence[str]) -> NDArray[np.float64]:
    """Blank infinities and the user's missing codes."""
    blank = np.isinf(values)
    if missing:
        blank |= np.isin(values, [w.point for w in map(parse_number, missing) if w])
    return np.where(blank, np.nan, values) if blank.any() else values


@dataclass(frozen=True)
class Reading:
    """The distinct cells of a column, each a number, a word or empty.

    If the column is `known_as_numbers`, `5:06` is a length of time and not a time of day.
    """

    cells: Cells
    missing: tuple[str, ...]
    known_as_numbers: bool = False

    @cached_property
    def keys(self) -> dict[int, str]:
        """The cells that hold something."""
        counts = self.cells.distinct.counts.tolist()
        codes = {level_key(code) for code in self.missing}
        used = ((i, key) for i, key in enumerate(self.cells.keys) if counts[i])
        return {i: key for i, key in used if key not in codes and not is_missing(key)}

    @cached_property
    def numbers(self) -> dict[int, Written]:
        """The cells that hold a number."""
        lengths = {i: Written(each, each, "", "seconds") for i, each in self.durations.items()}
        return self._single_numbers | lengths

    @cached_property
    def _single_numbers(self) -> dict[int, Written]:
        texts, origin = self.cells.distinct.texts, self.cells.origin
        numbers = {}
        for i in self.keys:
            if written := parse_number(texts[i]):
                is_stored = origin.stores_as_number(texts[i])
                numbers[i] = written._replace(comma=written.point) if is_stored else written
        return numbers

    @cached_property
    def durations(self) -> dict[int, float]:
        """The cells that hold a length of time in several parts, in seconds."""
        texts, in_sheet = self.cells.distinct.texts, self.cells.origin.is_sheet
        others = (i for i in self.keys if i not in self._single_numbers)
        found = {i: d for i in others if (d := parse_duration(texts[i], in_sheet=in_sheet))}
        expected = found and (self.known_as_numbers or names_duration(self.cells.name))
        if expected or any(duration.evident for duration in found.values()):
            return {i: duration.seconds for i, duration in found.items()}
        return {}

    @cached_property
    def words(self) -> list[int]:
        """The cells that hold anything else, apart from "none"."""
        return [i for i, k in self.keys.items() if i not in self.numbers and k not in NOTHING_WORDS]

    @cached_property
    def nothings(self) -> list[int]:
        """The cells that hold "none"."""
        return [i for i, key in self.keys.items() if key in NOTHING_WORDS]

    def count(self, codes: Iterable[int]) -> int:
        """How many rows hold these cells."""
        return int(self.cells.distinct.counts[list(codes)].sum())

    def learn(self, use: Use = "predictor") -> ColumnRule:
        """The rule under which these cells are numbers."""
        units: Counter[str] = Counter()
        for i, written in self.numbers.items():
            units[written.unit] += int(self.cells.distinct.counts[i])
        mark = self._mark(None)
        unit = max(units, key=lambda name: (units[name], not name, name), default="")
        if self.durations:
            unit = self._unit_of_durations(use)
        elif time_unit(unit) and (bare := self._first_without_unit()) is not None:
            if not (shared := self._unit_of_bare_times(unit, units, mark)):
                raise InputError("tables.number_among_durations", **self._about(bare))
            unit = shared
        fraction = are_shares(self._amounts("", mark)) and not self.durations
        has_comma = any("," in self.cells.distinct.texts[i] for i in self.numbers)
        rule = ColumnRule(
            kind="number",
            missing=self.missing,
            decimal=mark if has_comma else None,
            unit=unit,
            fraction=fraction,
            count=use == "predictor" and self._none_is_zero(mark),
        )
        self.require_one_scale(rule)
        return rule

    def _none_is_zero(self, mark: Mark) -> bool:
        """It is in a count, and may be in an amount. Programs write None for an empty cell."""
        amounts = [each.comma if mark == "," else each.point for each in self.numbers.values()]
        if not (self.nothings and amounts):
            return False
        if not spans_a_count(min(amounts), max(amounts)):
            if min(amounts) > 0 and names_an_amount(self.cells.name):
                raise self._unclear_none("adjust.none_in_amount", self.nothings[0])
            return False
        unclear = [i for i in self.nothings if self.keys[i] == "none"]
        if unclear and min(amounts) == 0:
            raise self._unclear_none("adjust.none_beside_zero", unclear[0])
        return True

    def _unclear_none(self, code: str, cell: int) -> InputError:
        about = self._about(cell)
        return InputError(code, fix=Fix("missing", [f"{self.cells.name}={about['text']}"]), **about)

    def _amounts(self, unit: str, mark: Mark) -> NDArray[np.float64]:
        """The different numbers that are written with this unit."""
        written = [each for each in self.numbers.values() if each.unit == unit]
        return np.array([each.comma if mark == "," else each.point for each in written])

    def _first_without_unit(self) -> int | None:
        return next((i for i, w in self.numbers.items() if not w.unit and w.point != 0), None)

    def _unit_of_durations(self, use: Use) -> str:
        if unit := unit_in_header(self.cells.name):
            return unit
        if (first := self._first_without_unit()) is not None:
            raise InputError("tables.number_among_durations", **self._about(first))
        unit = fitting_unit(list(self.durations.values()))
        return "days" if use == "time" and unit != "months" else unit

    def _unit_of_bare_times(self, commonest: str, units: Iterable[str], mark: Mark) -> str | None:
        """The unit of a `6` beside `2 years`: the header's, or else one that it plainly shares."""
        if in_header := unit_in_header(self.cells.name):
            return commonest if in_header == time_unit(commonest) else in_header
        alike = self._amounts("", mark).max() <= 1.5 * self._amounts(commonest, mark).max()
        return commonest if alike and len(set(map(time_unit, units)) - {None}) == 1 else None

    def require_one_scale(self, rule: ColumnRule) -> None:
        """Refuse percentages beside numbers that this rule might read on another scale."""
        mark = self._mark(rule.decimal)
        bare, percentages = self._amounts("", mark), self._amounts("%", mark)
        if not len(percentages):
            return
        if formatted_afterwards(percentages):
            first = next(i for i, w in self.numbers.items() if w.unit == "%" and w.point > 100)
            raise InputError("tables.formatted_afterwards", **self._about(first))
        if not rule.fraction:
            in_doubt = may_be_ratios(bare, percentages)
        elif (np.abs(bare) > 1).any():
            in_doubt = not may_be_ratios(bare, percentages)
        else:  # A few cells of 30% among shares are 0.3, but what is 0.3%?
            in_doubt = rule.unit == "%" or bool(0 < np.median(percentages) <= 1)
        if in_doubt and (first_bare := self._first_without_unit()) is not None:
            raise InputError("tables.share_or_percentage", **self._about(first_bare))

    def values(self, rule: ColumnRule, use: Use = "saved_model") -> NDArray[np.float64]:
        """One number a row. Refuses other cells, with the settings that cure that in this `use`."""
        mark = self._mark(rule.decimal)
        values = np.full(len(self.cells.distinct.texts), np.nan)
        strays = list(self.words)
        header = normalise(self.cells.name)
        wanted = time_unit(rule.unit) if rule.unit else unit_in_header(self.cells.name)
        for i, written in self.numbers.items():
            value = written.comma if mark == "," else written.point
            known_unit = written.unit in ("%", rule.unit) or written.unit in header
            if wanted and written.unit and (given := time_unit(written.unit)):
                known_unit = True
                if given != wanted:
                    value = value * SECONDS[given] / SECONDS[wanted]
            if math.isnan(value) or not known_unit:
                strays.append(i)
            values[i] = value / 100 if written.unit == "%" and rule.fraction else value
        if strays:
            raise self._stray_error(sorted(strays), use)
        if rule.count:
            values[self.nothings] = 0
        return without_codes(values, self.missing)[self.cells.distinct.codes]

    def _mark(self, learnt: Mark | None) -> Mark:
        """The column's own evidence decides, then the table's, then what a model learnt."""
        texts, origin = self.cells.distinct.texts, self.cells.origin
        points = self.count(i for i, w in self.numbers.items() if math.isnan(w.comma))
        commas = self.count(i for i, w in self.numbers.items() if math.isnan(w.point))
        if points or commas:
            return "." if points >= commas else ","
        doubtful = [i for i, w in self.numbers.items() if w.point != w.comma]
        if not doubtful:
            return "."
        with_comma = [i for i in doubtful if "," in texts[i]]
        meaning = origin.comma if with_comma else origin.point
        if meaning == "decimal":
            return "," if with_comma else "."
        if meaning == "thousands":
            return "." if with_comma else ","
        if with_comma and learnt:
            return learnt
        first = (with_comma or doubtful)[0]
        low, high = sorted((self.numbers[first].point, self.numbers[first].comma), key=abs)
        fixes = [Fix("decimal", "."), Fix("decimal", ",")]
        raise InputError("tables.decimal", fix=fixes, low=low, high=high, **self._about(first))

    def _about(self, code: int) -> dict[str, Any]:
        """A distinct text, and where it first occurs."""
        texts, _, codes = self.cells.distinct
        place = self.cells.place(int(np.argmax(codes == code)))
        return {"place": place, "text": excerpt(texts[code])}

    def _stray_error(self, strays: list[int], use: Use) -> InputError:
        lines = [message("tables.stray", **self._about(i)) for i in strays[:5]]
        rows = tuple(line.values["rows"][0] for line in lines)
        if (more := self.count(strays) - len(lines)) > 0:
            lines.append(message("tables.more_strays", n=more))
        place, name = self.cells.place()._replace(rows=rows), self.cells.name
        if use == "saved_model":
            return InputError("tables.strays", place=place, lines=lines)
        texts = self.cells.distinct.texts
        missing = Fix("missing", [f"{name}={clean(texts[i])}" for i in strays[:5]])
        if use == "time":
            return InputError("tables.strays_in_times", place=place, fix=missing, lines=lines)
        fixes = [missing, Fix("types", {name: "category"}), Fix("exclude", [name])]
        return InputError("tables.strays_in_training", place=place, fix=fixes, lines=lines)
