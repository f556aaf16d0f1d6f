"""A table with its header found and its cells not yet typed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.tables.formats.grid import Grid
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.parts import ByHeader, NumberRows, ParsedNumbers, Rows, SomeRows, TextInRows
from prognofuse.tables.values.cells import Cells, Meaning, Origin, to_array
from prognofuse.tables.values.numeric.numbers import (
    MARKED_ROWS,
    first_texts,
    origin_of,
    with_evident_mark,
)
from prognofuse.tables.values.numeric.plain import PlainColumns
from prognofuse.tables.values.text import cell_text, clean, header_key, normalise

if TYPE_CHECKING:
    from prognofuse.tables.provenance import Provenance

UNNAMED = "Unnamed: "  # Begins the name of a column that has no header.


@dataclass(frozen=True)
class Table:
    """One file or sheet.

    Attributes
    ----------
    name : str
        The file's stem or, in a workbook with several sheets, the sheet's name.
    arrays : mapping
        The cells under cleaned, unique headers.
    aliases : dict
        Other names of columns: a variable's label, or the other row of a two-row header.
    captions : dict
        What stands below a header, or in a variable's label: units, or the meaning of codes.
    repeated : tuple of str
        Headers that stood over several different columns. Later ones end in " (2)" and so on.
    skipped_rows : tuple of int
        Title, units and totals rows.
    short_rows : int
        Rows of a text file with fewer cells than the header.
    hidden_rows, hidden_columns : tuple
        What a sheet hides. It is read all the same.
    with_codes : tuple of str
        Measurements from which labelled codes, such as 77 for "refused", were taken out.
    turned : bool
        The file has a column for each patient, so `rows` count its columns.
    grid : Grid or None
        A sheet's or text file's cells from the header down, until it is known which way they lie.
    header_cells : sequence of str
        The first row of `grid`, cleaned.
    provenance : Provenance or None
        What the files beside it say, once `open_tables` has looked.
    """

    name: str
    origin: Origin
    arrays: Mapping[str, pa.Array]
    aliases: dict[str, str] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)
    repeated: tuple[str, ...] = ()
    skipped_rows: tuple[int, ...] = ()
    short_rows: int = 0
    hidden_rows: tuple[int, ...] = ()
    hidden_columns: tuple[str, ...] = ()
    with_codes: tuple[str, ...] = ()
    turned: bool = False
    grid: Grid | None = None
    header_cells: Sequence[str] = ()
    provenance: "Provenance | None" = None

    @classmethod
    def from_columns(
        cls,
        name: str,
        origin: Origin,
        headers: Sequence[str],
        arrays: Sequence[pa.Array],
        aliases: Iterable[Sequence[str]] = (),
        captions: Sequence[str] = (),
        size_is_checked: bool = False,
    ) -> Self:
        """Name the columns. Each item of `aliases` gives one more name for every column."""
        if not size_is_checked:
            require_size(origin.source, len(origin.rows), len(arrays))
        if not (len(origin.rows) and arrays):
            raise InputError("tables.no_rows", source=origin.source)
        named: dict[str, int] = {}
        final: dict[int, str] = {}
        copies: Counter[str] = Counter()
        for j, header in enumerate(headers):
            header = unique = clean(header) or f"{UNNAMED}{j + 1}"
            if header in named and arrays[j].equals(arrays[named[header]]):
                continue
            while unique in named:
                copies[header] += 1
                unique = f"{header} ({copies[header] + 1})"
            named[unique], final[j] = j, unique
        others = {clean(row[j]): final[j] for row in aliases for j in reversed(final) if row[j]}
        below = {final[j]: text for j, text in enumerate(captions) if text and j in final}
        return cls(name, origin, ByHeader(arrays, named), others, below, tuple(copies))

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame) -> Self:
        """A data frame as a table. An index that has a name becomes a column."""
        if any(level is not None and level not in frame for level in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        arrays = [decode_long_factor(to_array(series)) for _, series in frame.items()]
        origin = origin_of(f'DataFrame "{name}"', arrays)
        return cls.from_columns(name, origin, [cell_text(h) for h in frame.columns], arrays)

    @property
    def source(self) -> str:
        """`a.csv`, `a.xlsx [sheet]` or `DataFrame "name"`: the same in every language."""
        return self.origin.source

    @property
    def rows(self) -> NDArray[np.int64]:
        """Each row's number as a spreadsheet shows it."""
        return self.origin.rows

    @property
    def columns(self) -> list[str]:
        """The headers."""
        return list(self.arrays)

    def cells(self, header: str, rows: Rows | None = None) -> Cells:
        """One column, or some rows of it."""
        if rows is None:
            return Cells(header, self.arrays[header], self.origin)
        whole, among_all = self._in_whole(rows)
        origin = replace(self.origin, rows=self.rows[rows])
        return Cells(header, whole.arrays[header].take(among_all), origin)

    def first_cells(self, header: str, n_rows: int) -> Cells:
        """At least so many from the top of a column. The rest of a long one is not gathered."""
        rows, is_long = np.arange(min(n_rows, len(self.rows))), len(self.rows) > 10 * n_rows
        whole, among_all = self._in_whole(rows)
        match whole.arrays:
            case ByHeader(columns=TextInRows(is_held=True) as text, positions=places) if is_long:
                assert among_all is not None
                origin = replace(self.origin, rows=self.rows[rows])
                return Cells(header, text.part_of(places[header], among_all), origin)
        return self.cells(header)

    def numbers(self, headers: Sequence[str], rows: Rows | None = None) -> PlainColumns:
        """Many columns at once, or some rows of them, as `plain_numbers` gives each.

        The parts of a table share their parsing. So a column that is plain only in some rows is
        not marked as such, and is left to be read from its `cells`.
        """
        whole, among_all = self._in_whole(rows)
        if (point := self.origin.point) not in whole._parsed:
            whole._parsed[point] = ParsedNumbers(whole.arrays, len(whole.rows), point)
        return whole._parsed[point].read(headers, among_all)

    def number_rows(self, headers: Sequence[str]) -> NumberRows:
        """`numbers`, to be had a few rows at a time."""
        values, is_plain = self.numbers(headers)
        return NumberRows((values if is_plain.all() else values[:, is_plain]).__getitem__, is_plain)

    def take(self, marked: NDArray[np.bool_]) -> Self:
        """Some of the rows, under the numbers that they have in the file.

        Which decimal mark they use is judged from them alone.
        """
        rows = np.flatnonzero(marked)
        whole, among_all = self._in_whole(rows)
        assert among_all is not None
        origin = replace(self.origin, rows=self.rows[rows])
        if origin.hinted:
            origin = with_evident_mark(origin, _first_texts(whole.arrays, among_all))
        return replace(self, arrays=SomeRows(whole, among_all), origin=origin, grid=None)

    def _in_whole(self, rows: Rows | None) -> tuple["Table", Rows | None]:
        """The table that this one was taken from, and where these rows are in it."""
        if not isinstance(part := self.arrays, SomeRows):
            return self, rows
        return part.whole, part.rows if rows is None else part.rows[rows]

    @cached_property
    def _parsed(self) -> dict[Meaning, ParsedNumbers]:
        return {}

    def text(self, header: str) -> list[str]:
        """One column exactly as typed, but trimmed; for cells such as paths."""
        texts, _, codes = self.cells(header).distinct
        return [texts[code].strip() for code in codes]

    def find(self, name: str) -> str | None:
        """The header that `name` means, ignoring case, width, spaces and underscores if need be."""
        if name in self.arrays:
            return name
        if (name := clean(name)) in self.arrays:
            return name
        return self._spellings.get(header_key(name))

    @cached_property
    def has_qualified_headers(self) -> bool:
        """Whether `find` could find a name such as `view:header`."""
        return ":" in normalise(" ".join([*self.arrays, *self.aliases]))

    @cached_property
    def _spellings(self) -> dict[str, str | None]:
        headers: dict[str, str | None] = {}
        for header in self.arrays:
            headers[header_key(header)] = None if header_key(header) in headers else header
        return {header_key(alias): header for alias, header in self.aliases.items()} | headers


def _first_texts(arrays: Mapping[str, pa.Array], rows: Rows) -> Iterable[pa.Array]:
    match arrays:
        case ByHeader(columns=TextInRows(is_held=True) as text):
            return text.cells_in(rows[:MARKED_ROWS])
    return first_texts(arrays.values(), rows)


def decode_long_factor(array: pa.Array) -> pa.Array:
    """Programs store any text as a factor, so a long list of labels may yet be names or dates."""
    if not pa.types.is_dictionary(array.type) or len(array.dictionary) <= 20:
        return array
    coded = all(label.isdigit() for label in array.dictionary.to_pylist())
    return array if coded else array.dictionary_decode()
