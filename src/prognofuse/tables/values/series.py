"""Categories that form an ordered series: `Ⅰ期` to `Ⅳ期`, `T1` to `T4b`, mild to severe."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from statistics import fmean
from typing import NamedTuple

from prognofuse.tables.values.names import words
from prognofuse.tables.values.numeric.numbers import OPEN_END, UNIT
from prognofuse.tables.values.text import level_key, natural_order


class Grade(NamedTuple):
    """A label's place on a scale.

    `of` is what is graded, such as the `T` of `T2` or the `risk` of `low risk`, and `notation`
    how the place is written. Either is empty where the label leaves it open.
    """

    rank: float
    of: str = ""
    notation: str = ""


Scale = Callable[[str], Grade | None]  # Reads a label, in the form of `level_key`.

_SUBJECTS = {"stage": "stage", "stadium": "stage", "期": "stage", "分期": "stage"}
_SUBJECTS |= dict.fromkeys(["grade", "grad", "g", "class", "级", "級", "分级", "度"], "grade")
_SYSTEM = (
    r"ajcc|uicc|figo|who|bclc|cnlc|tnm|ecog|ps|asa|nyha|killip|isup|gleason|mrs|trg|dukes'?"
    r"|child(?:-?pugh)?|(?:bi|ti|pi|li)-?rads|clinical|pathologic(?:al)?|临床|病理|第"
)
_SUBJECT = "|".join(sorted(_SUBJECTS, key=len, reverse=True))
_NUMERALS = {
    "arabic": "0|1|2|3|4|5|6|7|8|9|10",
    "roman": "0|i|ii|iii|iv|v|vi|vii|viii",
    "chinese": "零|一|二|三|四|五|六",
    "letter": "0|a|b|c|d|e",
}
_NUMBERED = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])?(?P<system>{_SYSTEM})?[-_:]?"
    rf"(?:(?:y?[cp]|r)?(?P<tnm>[tnm])(?=[0-4](?!\d)|is|a$)|(?P<before>{_SUBJECT})(?:group)?)?[-_:]?"
    r"(?:(?P<in_situ>is|(?<=t)a)|(?P<numeral>10|\d|vi{0,3}|iv|i{1,3}|[零一二三四五六]|[a-e])"
    r"(?P<letter>mic?|[a-e])?(?P<digit>(?<=[a-e])[1-3])?)"
    rf"(?P<after>{_SUBJECT}|分|类)?(?:,?nos|\((?:i|mol)[-+]\)|\(sn\))?"
)
_NAMES_GRADES = re.compile(
    rf"\b(?:{_SYSTEM}|stage|staging|grade|grading|child pugh|[cp]? ?[tnm])\b|分期|分级|等级|程度"
)
_UP_TO = re.compile(r"[-~/至到+]|to|or")
_FIGURE = r"\d+(?:\.\d+)?"
_BAND = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥]|[大小]于)?(?P<low>{_FIGURE})(?:(?:{UNIT})?(?:[-~至]|to)<?"
    rf"(?P<high>{_FIGURE}))?(?P<plus>\+)?(?P<unit>{UNIT})?(?P<open>{OPEN_END})?"
)
_GLOSSED = re.compile(r"(?P<head>.+?)[-(:;=.](?P<gloss>\D{1,25}?)\)?")
_GLOSS_ENDING = re.compile(r"differentiated|grade|risk|分化|级别|[危期]?")
_GLEASON = re.compile(r"(?:gleason|gs)?(?:\d\d?[(=])?([1-5])\+([1-5])(?:\)|=\d\d?)?分?")
_ROMAN = re.compile(r"(?<![a-z])(?:vi{0,3}|iv|i{1,3})(?=[a-e]?(?![a-z]))")
_PLUSES = re.compile(r"(?:阳性|positive)?\(?(?:(\++)|([1-4])\+)\)?")
_WITHOUT_PLUS = dict.fromkeys(["-", "(-)", "0", "阴性", "陰性", "阴性(-)", "negative", "neg"], 0.0)
_WITHOUT_PLUS |= dict.fromkeys(["±", "(±)", "+-", "+/-", "trace", "equivocal", "可疑"], 0.5)
_WITHOUT_PLUS |= {"弱阳性": 0.75, "weaklypositive": 0.75, "强阳性": 3, "stronglypositive": 3}

# Each scale from its lowest step to its highest. The words of one step are parted by bars.
_DIFFERENTIATION = (
    "well|highly|高",
    "moderately|moderate|mod|中|中等",
    "poorly|poor|低|差",
    "un|未|anaplastic",
)
_AGAINST_NORMAL = ("low|低|偏低|降低", "normal|正常", "high|elevated|高|偏高|升高")
_WORD_SCALES = (
    (
        "none|no|absent|normal|negative|无|無|正常|阴性",
        "minimal|trace|verylow|verymild|极低|很低|微|轻微",
        "mild|mildly|slight|light|low|weak|minor|small|轻|輕|低|弱|小|少",
        "moderate|moderately|medium|intermediate|middle|mid|average|中|中等",
        "severe|severely|heavy|high|strong|marked|major|large|重|严重|高|强|大|多",
        "verysevere|veryhigh|critical|extreme|极重|危重|特重|极高|很高",
    ),
    (
        "low|低危",
        "intermediate-1|int-1|中危-1|中危1",
        "intermediate-2|int-2|中危-2|中危2",
        "high|高危",
    ),
    ("insitu|原位", "localized|localised|局限", "regional|区域", "distant|远处"),
    ("never|从不", "former|ex|已戒", "current|现在|目前"),
    ("early|早", "intermediate|middle|中", "locallyadvanced|局部晚", "late|advanced|晚"),
    (
        "excellent|优",
        "verygood",
        "good|favorable|favourable|良|良好|好",
        "fair|intermediate|moderate|中|中等|一般|可",
        "poor|bad|adverse|unfavorable|unfavourable|差|不良",
        "verypoor|很差|极差",
    ),
    (
        "never|从不",
        "rarely|seldom|很少",
        "sometimes|occasionally|偶尔|有时",
        "often|frequently|经常",
        "always|daily|总是|每天",
    ),
    ("underweight|偏瘦|消瘦", "normal|normalweight|正常", "overweight|超重", "obese|obesity|肥胖"),
    (
        "cr|completeresponse|完全缓解",
        "pr|partialresponse|部分缓解",
        "sd|stabledisease|稳定|疾病稳定",
        "pd|progressivedisease|进展|疾病进展",
    ),
    ("文盲", "小学", "初中", "高中|中专", "大专", "本科|大学", "硕士|研究生", "博士"),
)
_LONGEST_LABEL = 60
_LONGEST_FIGURE = 4  # Digits in a band. Longer figures are dates or telephone numbers.
_NOT_ASSESSED = re.compile(rf"(?:y?[cp])?(?:[tnm]|{_SUBJECT})?x|others?|其[他它]")


@dataclass(frozen=True)
class Series:
    """The scale that a column's levels lie on. `ranks` holds those that are on it, lowest first."""

    ranks: Mapping[str, float]
    scale: Scale
    of: str
    notations: frozenset[str]

    def rank(self, label: str) -> float | None:
        """Any label's place in the series, be it a level or not. None if it has none, as `Tx`.

        A label in another notation has none either: `3` may be a code, and not mean `III`.
        """
        grade = self.scale(level_key(label)) if len(label) <= _LONGEST_LABEL else None
        if grade is None or grade.notation not in self.notations:
            return None
        implied = not self.of and grade.of in _SUBJECTS.values()  # `Stage I` beside `II`.
        return grade.rank if implied or grade.of in ("", self.of) else None

    def nearest(self, label: str) -> str | None:
        """The level that is nearest to a label; of two that are equally near, the higher."""
        if (rank := self.rank(label)) is None:
            return None
        return min(reversed(list(self.ranks)), key=lambda x: round(abs(self.ranks[x] - rank), 6))


def ordered_series(levels: Iterable[str], header: str = "") -> Series | None:
    """The series that most of these levels belong to, or None if they have no order.

    Bare digits and letters are as often codes as grades, so they count only under a `header` that
    names a grade or stage.
    """
    return _ordered_series(tuple(levels), header)


def in_order(levels: Iterable[str], header: str = "") -> tuple[str, ...]:
    """Grades from the lowest to the highest, and then any other levels in natural order."""
    levels = sorted(levels, key=natural_order)
    respelt = {level: _with_arabic_numerals(level) for level in levels}
    if 2 * sum(map(bool, respelt.values())) > len(levels):
        levels.sort(key=lambda level: natural_order(respelt[level] or level))
    series = ordered_series(levels, header)
    graded = series.ranks if series else {}
    return (*graded, *(level for level in levels if level not in graded))


def _with_arabic_numerals(label: str) -> str | None:
    """None if there is no Roman numeral. `Ⅳ型` follows `Ⅲ型`, although types are no grades."""
    text = unicodedata.normalize("NFKC", label).casefold()
    numerals = _NUMERALS["roman"].split("|")
    text, n_numerals = _ROMAN.subn(lambda found: str(numerals.index(found[0])), text)
    return text if n_numerals else None


@lru_cache(maxsize=1024)
def _ordered_series(levels: tuple[str, ...], header: str) -> Series | None:
    keys = {level: level_key(level) for level in levels if len(level) <= _LONGEST_LABEL}
    n_assessed = len(levels) - sum(bool(_NOT_ASSESSED.fullmatch(key)) for key in keys.values())
    title = words(header)
    by_differentiation = partial(_differentiation, named=bool(re.search("分化|differenti", title)))
    scales: list[Scale] = [_gleason, _numbered, _pluses, _band, by_differentiation]
    scales += [partial(_worded, steps) for steps in _WORD_SCALES]
    if {"normal", "正常"} & set(keys.values()):  # It lies between low and high, but below mild.
        scales.insert(0, partial(_worded, _AGAINST_NORMAL))
    fitted = (_fit(scale, keys, bool(_NAMES_GRADES.search(title))) for scale in scales)
    best = max(filter(None, fitted), key=lambda series: len(series.ranks), default=None)
    return best if best and 2 * len(best.ranks) > n_assessed else None


def _fit(scale: Scale, keys: dict[str, str], named: bool) -> Series | None:
    """The levels that grade one and the same thing on this scale, if they make two steps."""
    grades = {level: grade for level, key in keys.items() if (grade := scale(key))}
    subjects = Counter(grade.of for grade in grades.values() if grade.of)
    of = max(subjects, key=lambda name: (subjects[name], name), default="")
    if subjects[of] == 1 and scale not in (_numbered, _band):
        of = ""  # Words that only one label adds may be anything.
    grades = {level: grade for level, grade in grades.items() if grade.of in ("", of)}
    notations = {grade.notation for grade in grades.values()}
    may_be_codes = notations - {""} <= {"bare arabic", "bare letter"} and notations != {""}
    if len({grade.rank for grade in grades.values()}) < 2 or (may_be_codes and not named):
        return None
    ordered = sorted(grades, key=lambda level: (grades[level].rank, natural_order(level)))
    notations |= {"", *(notation.removeprefix("bare ") for notation in notations)}
    return Series({level: grades[level].rank for level in ordered}, scale, of, frozenset(notations))


def _numbered(key: str) -> Grade | None:
    """`Stage IIIA1`, `pT2b`, `Ⅱ级`, `Child B`, or a span such as `T1-2`, which lies between."""
    if grade := _one_numbered(key):
        return grade
    for joint in _UP_TO.finditer(key):
        low, high = _one_numbered(key[: joint.start()]), _one_numbered(key[joint.end() :])
        if low and high and low.rank < high.rank:
            notation = min(low.notation, high.notation, key=lambda n: (not n, n.startswith("bare")))
            return Grade(fmean([low.rank, high.rank]), low.of or high.of, notation)
    if (found := _GLOSSED.fullmatch(key)) and (grade := _one_numbered(found["head"])):
        # As in `G1: well differentiated`. Any other remark could be anything.
        glosses = (_worded(steps, found["gloss"]) for steps in (_DIFFERENTIATION, *_WORD_SCALES))
        if any(gloss and _GLOSS_ENDING.fullmatch(gloss.of) for gloss in glosses):
            return grade._replace(notation=grade.notation.removeprefix("bare "))
    return None


def _gleason(key: str) -> Grade | None:
    """By the sum of the two patterns, and then by the first: 4+3 is worse than 3+4."""
    found = _GLEASON.fullmatch(key)
    return Grade(int(found[1]) + int(found[2]) + int(found[1]) / 10) if found else None


def _one_numbered(key: str) -> Grade | None:
    if not (found := _NUMBERED.fullmatch(key)):
        return None
    of = found["tnm"] or _SUBJECTS.get(found["before"] or found["after"], "")
    if found["in_situ"]:  # Ta and Tis lie between T0 and T1.
        return Grade(0.6 if found["in_situ"] == "a" else 0.7, of) if of == "t" else None
    numeral, letter = found["numeral"], found["letter"] or ""
    notation = next(name for name, row in _NUMERALS.items() if numeral in row.split("|"))
    if notation != "arabic" and found["before"] == "g":  # GI is no grade.
        return None
    if notation == "letter" and letter:  # Nor is the blood group AB.
        return None
    # A subdivision stays nearer to its own stage than to the next.
    rank = _NUMERALS[notation].split("|").index(numeral) + 0.01 * int(found["digit"] or 0)
    if letter:
        rank += 0.04 if letter.startswith("mi") else 0.08 * ("abcde".index(letter) + 1)
    rank += {"<": -0.5, ">": 0.5}.get(found["bound"], 0)
    if notation in ("arabic", "letter") and not (of or letter or found["system"] or found["after"]):
        notation = f"bare {notation}"
    return Grade(rank, of, "" if numeral == "0" else notation)


def _pluses(key: str) -> Grade | None:
    """A stain or a dipstick: `-`, `±`, `+`, `++` or `3+`."""
    if key in ("阳性", "陽性", "positive", "pos"):
        return Grade(1)
    if found := _PLUSES.fullmatch(key):
        return Grade(len(found[1]) if found[1] else int(found[2]))
    return Grade(_WITHOUT_PLUS[key]) if key in _WITHOUT_PLUS else None


def _band(key: str) -> Grade | None:
    """`<60`, `60-69 years` or `70+`. A band ranks by its middle, an open one by its bound."""
    if not (found := _BAND.fullmatch(key)):
        return None
    if len(found["low"].partition(".")[0]) > _LONGEST_FIGURE:
        return None
    rank, side = float(found["low"]), found["bound"] or found["plus"] or found["open"]
    if found["high"]:
        if float(found["high"]) <= rank:
            return None
        rank = fmean([rank, float(found["high"])])
    elif side:
        below = re.search("[<≤小下]|younger|under|below|less", side)
        rank = math.nextafter(rank, -math.inf if below else math.inf)
    elif not found["unit"]:
        return Grade(rank, "", "bare arabic")
    return Grade(rank, found["unit"] or "", "band")


def _differentiation(key: str, *, named: bool) -> Grade | None:
    """`低分化` is the high grade. SEER adds the grade's number, after a semicolon."""
    key = re.sub(r"(?:;anaplastic)?(?:[;,(]g(?:rade)?(?:[1-4]|iv|i{1,3})\)?)?$", "", key, count=1)
    key = {"分化好": "高分化", "分化中等": "中分化", "分化差": "低分化"}.get(key, key)
    if not (grade := _worded(_DIFFERENTIATION, key)):
        return None
    of, n_said = re.subn(r"^度?分化|^differentiated|^diff$", "", grade.of)
    evident = named or n_said or (key.isascii() and not of)
    return Grade(grade.rank + 1, of) if evident else None


def _worded(steps: tuple[str, ...], key: str) -> Grade | None:
    """A step's word, or two for what lies between, and then what is graded: `轻-中度贫血`."""
    pattern, ranks = _compiled(steps)
    if not (found := pattern.fullmatch(key)):
        return None
    rank = fmean(ranks[word] for word in (found["first"], found["second"]) if word)
    return Grade(rank, found["of"])


@lru_cache
def _compiled(steps: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, int]]:
    ranks = {word: rank for rank, step in enumerate(steps) for word in step.split("|")}
    word = "|".join(sorted(ranks, key=len, reverse=True))
    pattern = rf"(?P<first>{word})(?:(?:{_UP_TO.pattern})?(?P<second>{word}))?度?[-_]?(?P<of>\D*)"
    return re.compile(pattern), ranks
