"""The order of a line that holds Arabic or Hebrew, by Unicode's bidirectional algorithm (UAX #9).

HarfBuzz shapes text of one direction at a time, and python-bidi is under the LGPL. Labels hold no
controls of direction, so the rules for those are left out.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeVar
from unicodedata import bidirectional, category

Piece = TypeVar("Piece")

# One letter for each class of character, so that the rules are patterns: left-to-right, Hebrew and
# Arabic letters; European and Arabic digits; signs, commas and units of numbers; accents.
_LETTERS = {"L": "L", "R": "R", "AL": "A", "EN": "1", "AN": "2"}
_LETTERS |= {"ES": "+", "CS": ",", "ET": "%", "NSM": "^"}
_NEUTRAL = " "


def levels(line: str) -> list[int]:
    """How deeply each character is embedded. Odd levels run from right to left."""
    classes = "".join(_LETTERS.get(bidirectional(character), _NEUTRAL) for character in line)
    if not re.search("[RA2]", classes):
        return [0] * len(line)
    base = "R" if re.match("[^L]*[RA]", classes) else "L"  # P2: the first letter decides.
    classes = _with_numbers(base + classes)[1:]
    sides = re.sub("[A12]", "R", classes)
    sides = _with_neutrals(_with_brackets(line, sides, base), base)
    return [
        2 if kind in "12" else 1 if side == "R" else 2 if base == "R" else 0  # I1 and I2.
        for kind, side in zip(classes, sides, strict=True)
    ]


def _with_numbers(classes: str) -> str:
    """W1 to W7: signs join their numbers, and numbers take after the letter before them."""
    classes = re.sub(r"(.)\^+", lambda found: found[1] * len(found[0]), classes)
    classes = re.sub("A[^LR]*", lambda found: found[0].replace("1", "2"), classes)
    classes = re.sub("(?<=1)[+,](?=1)", "1", classes)
    classes = re.sub("(?<=2),(?=2)", "2", classes)
    classes = re.sub("%*1%*", lambda found: "1" * len(found[0]), classes)
    classes = re.sub("[+,%]", _NEUTRAL, classes)
    return re.sub("L[^RA]*", lambda found: found[0].replace("1", "L"), classes)


def _with_brackets(line: str, sides: str, base: str) -> str:
    """N0: a pair of brackets runs against the line if both its text and the text before it do."""
    for start, end in sorted(_bracket_pairs(line)):
        if inside := sides[start:end].strip():
            side = base if base in inside else (base + sides[:start]).rstrip()[-1]
            sides = sides[:start] + side + sides[start + 1 : end] + side + sides[end + 1 :]
    return sides


def _bracket_pairs(line: str) -> Iterator[tuple[int, int]]:
    opened = []
    for place, character in enumerate(line):
        if category(character) == "Ps":
            opened.append(place)
        elif category(character) == "Pe" and opened:
            yield opened.pop(), place


def _with_neutrals(sides: str, base: str) -> str:
    """N1 and N2: spaces and signs run as their neighbours do if those agree, else as the line."""
    agreed = re.sub(r"(\S) +(?=\1)", lambda found: found[1] * len(found[0]), base + sides + base)
    return agreed[1:-1].replace(_NEUTRAL, base)


def left_to_right(pieces: Iterable[tuple[int, Piece]]) -> list[tuple[int, Piece]]:
    """L2: pieces of a line, each after its level, in the order in which they are drawn."""
    return _reversed_from(1, _reversed_from(2, pieces))


def _reversed_from(least: int, pieces: Iterable[tuple[int, Piece]]) -> list[tuple[int, Piece]]:
    ordered: list[tuple[int, Piece]] = []
    for deep, stretch in groupby(pieces, lambda piece: piece[0] >= least):
        ordered += list(stretch)[:: -1 if deep else 1]
    return ordered
