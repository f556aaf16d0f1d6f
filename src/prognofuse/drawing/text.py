"""Measuring labels, and fitting them into their room."""

import re
from collections.abc import Callable
from functools import partial
from unicodedata import east_asian_width

from prognofuse.drawing.fonts import typeset
from prognofuse.messages import printable

SIZE = 8  # Points.
# Where a line may end, the best first.
_BREAKS = (
    re.compile(r".+(?=[(（][^)）]*$)"),  # Before a bracket that it leaves open.
    re.compile(r".*[ _:,，、）)]"),  # After a word.
    re.compile(r".*[a-z]{2}(?=[A-Z])"),  # Between the words of a name such as GrayLevelVariance.
)
Measure = Callable[[str], float]


def text_width(text: str) -> int:
    """Width in Latin letters of the longest line; a Chinese character counts two."""
    wide = [letter for letter in set(text) if east_asian_width(letter) in "WF"]
    doubled = text.translate(dict.fromkeys(map(ord, wide), "  ")) if wide else text
    return max(map(len, doubled.split("\n")))


def lines_of(text: str) -> list[str]:
    """As they are drawn: without control characters."""
    return [re.sub(r"[\t\r]", " ", printable(line)) for line in text.split("\n")]


def points_wide(text: str, size: float = SIZE) -> float:
    return size * max(typeset(line)[1] for line in lines_of(text))


def _head(text: str, width: float, measure: Measure) -> str:
    end = 0
    while end < len(text) and measure(text[: end + 1]) <= width:
        end += 1
    return text[:end]


def wrap(text: str, width: float = 34, lines: int = 2, measure: Measure = text_width) -> str:
    """Fit a label into a few lines. If it must be cut, its end stays, since names differ there."""
    rest = " ".join(printable(text).split())
    done: list[str] = []
    while measure(rest) > width and len(done) < lines - 1:
        line = _head(rest, width, measure)
        room = width * (lines - 1 - len(done))
        shorter = (found.group() for rule in _BREAKS if (found := rule.match(line)))
        line = next((each for each in shorter if measure(rest[len(each) :]) <= room), line)
        done.append(line.rstrip())
        rest = rest[len(line) :].lstrip()
    if measure(rest) > width:
        start = ("" if done else _head(rest, width // 2, measure)) + "…"
        rest = start + _head(rest[::-1], width - measure(start), measure)[::-1]
    return "\n".join([*done, rest])


def fit(text: str, points: float, size: float = SIZE, lines: int = 3) -> str:
    """`text`, with each line that is wider than so many points wrapped."""
    measure = partial(points_wide, size=size)
    return "\n".join(
        line if measure(line) <= points else wrap(line, points, lines, measure)
        for line in text.split("\n")
    )
