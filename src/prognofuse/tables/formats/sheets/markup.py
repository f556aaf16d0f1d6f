"""What a sheet shows beyond its stored values. The library that reads the values omits it."""

import re
from dataclasses import dataclass, field

Cell = tuple[int, int]  # Row and column, from 0.

BUILT_IN_PERCENT_FORMATS = frozenset({9, 10})
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


@dataclass
class Markup:
    """One sheet's percent formats, formulas without a result, and hidden and merged cells."""

    percentages: list[Cell] = field(default_factory=list)
    uncalculated: list[Cell] = field(default_factory=list)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)


def shows_percent(number_format: str) -> bool:
    """Whether an Excel format multiplies by 100. A % in quotes is only a label."""
    return "%" in _LITERALS.sub("", number_format)


def column_index(letters: str) -> int:
    """A is 0, and AA is 26."""
    digits = [ord(letter) - ord("A") + 1 for letter in reversed(letters)]
    return sum(digit * 26**i for i, digit in enumerate(digits)) - 1


def cell_name(cell: Cell) -> str:
    """As a spreadsheet names it: `E2`."""
    row, column = cell
    letters = ""
    while column >= 0:
        column, digit = divmod(column, 26)
        letters, column = chr(ord("A") + digit) + letters, column - 1
    return f"{letters}{row + 1}"
