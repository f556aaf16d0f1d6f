"""The report's words: the catalogue in `text/`, which holds each entry in every language."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, reduce
from pathlib import Path
from string import Formatter
from typing import Any

from prognofuse.errors import InputError
from prognofuse.results.schema import Finding

LANGUAGES = ("en", "zh")
_TEXT = Path(__file__).parent / "text"

# Control characters, direction overrides, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_HAN, _LETTER = "[\u4e00-\u9fff]", "[A-Za-z\u0391-\u03c9]"
_MIXED_SCRIPTS = re.compile(f"{_HAN}{_LETTER}|{_LETTER}{_HAN}")
_BOTH_CHINESE = re.compile(_HAN * 2)


def printable(text: str) -> str:
    """Text that is safe in Word, SVG and a spreadsheet, whatever a column was called."""
    return _UNPRINTABLE.sub(" ", text)


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, str]]]:
    for name, branch in tree.items():
        if isinstance(branch, list):
            yield prefix + name, dict(zip(LANGUAGES, branch, strict=True))
        else:
            yield from _flatten(branch, f"{prefix}{name}.")


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """Every entry by its dotted key, then by language."""
    return {key: entry for path in _TEXT.glob("*.toml") for key, entry in _flatten(_read(path))}


@cache
def glossary() -> dict[str, str]:
    """Chinese for the recipes' own English labels. `{}` stands for a name or a number."""
    topics = _read(_TEXT / "zh" / "glossary.toml").values()
    return {english: chinese for topic in topics for english, chinese in topic.items()}


@cache
def findings() -> dict[str, str]:
    """Chinese for the data checks' messages, by code."""
    return _read(_TEXT / "zh" / "findings.toml")


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """The glossary's templates, most specific first."""
    templates = sorted((key for key in glossary() if "{}" in key), key=len, reverse=True)
    return [
        (re.compile("(.+?)".join(map(re.escape, key.split("{}"))), re.DOTALL), glossary()[key])
        for key in templates
    ]


def _join_chinese(left: str, right: str) -> str:
    """One space between Chinese and Latin letters, and none between Chinese characters."""
    start, end = left.rstrip(" "), right.lstrip(" ")
    seam = start[-1:] + end[:1]
    if _MIXED_SCRIPTS.fullmatch(seam):
        return f"{start} {end}"
    return start + end if _BOTH_CHINESE.fullmatch(seam) else left + right


class _Wording(Formatter):
    """Groups the digits of counts, and lets `{n:patient/patients}` choose its noun."""

    def fill(self, template: str, values: Mapping[str, object], code: str) -> str:
        pieces = []
        for literal, name, spec, _ in self.parse(template):
            pieces += [literal, self.format_field(values[name], spec or "") if name else ""]
        return reduce(_join_chinese, pieces, "") if code == "zh" else "".join(pieces)

    def format_field(self, value: Any, format_spec: str) -> str:
        if "/" in format_spec:
            return f"{value:,} {format_spec.split('/')[value != 1]}"
        return f"{value:,}" if isinstance(value, int) else format(value, format_spec)


class Language:
    """Call it with a catalogue key and the entry's values to get a sentence.

    `names` are the user's own words (views, columns, classes), which are never translated.
    """

    def __init__(self, code: str, names: Iterable[str] = ()) -> None:
        if code not in LANGUAGES:
            raise InputError(f'There is no report language "{code}". Use --language en or zh.')
        self.code = code
        self._names = frozenset(names)

    def __call__(self, key: str, /, **values: object) -> str:
        return _Wording().fill(catalogue()[key][self.code], values, self.code)

    def each(self, topic: str, *names: str) -> list[str]:
        return [self(f"{topic}.{name}") for name in names]

    def term(self, english: str) -> str:
        """A title, label or note that a recipe stored. One the glossary lacks stays in English."""
        if self.code == "en" or english in self._names:
            return english
        if english in glossary():
            return glossary()[english]
        for pattern, chinese in _patterns():
            if match := pattern.fullmatch(english):
                return chinese.format(*map(self.term, match.groups()))
        return english

    def finding(self, found: Finding) -> str:
        """A data check's message. One that the catalogue lacks stays in English."""
        if self.code == "en" or found.code not in findings():
            return found.message
        values: dict[str, Any] = dict(found.details)
        for name in values.keys() & {"columns", "sites"}:
            values[name] = self.quoted(values[name], total=values.get(f"n_{name}"))
        values["rows"] = self("layout.comma").join(map(str, values.get("rows", ())))
        values["value"] = str(values.get("value"))  # To be typed as it stands, without commas.
        return _Wording().fill(findings()[found.code], values, self.code)

    def listing(self, items: Iterable[str], most: int = 8, total: int | None = None) -> str:
        """'a, b and c', or the first few and how many more."""
        items = list(items)
        if len(items) > most:
            first = self("layout.comma").join(items[:most])
            return self("layout.more", first=first, n=(total or len(items)) - most)
        if len(items) < 2:
            return "".join(items)
        return self("layout.pair", first=self("layout.comma").join(items[:-1]), last=items[-1])

    def quoted(self, names: Iterable[str], total: int | None = None) -> str:
        return self.listing((self("layout.quote", text=name) for name in names), total=total)

    def sentences(self, *parts: str) -> str:
        return self("layout.space").join(part for part in parts if part)
