"""Columns in which every cell is a plain number or empty, read a block of columns at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.tables.blocks import column_blocks
from prognofuse.tables.buffers import as_bits, as_floats, bytes_of, is_valid, offsets_of
from prognofuse.tables.values.cells import Meaning

TEXT_TYPES = (pa.string(), pa.large_string())
_COMMON_MARKS = pa.array(["", " ", "NA", "N/A", "#N/A", "NULL", ".", "-", "/", "?"])
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_POINTED = r"\d\.|\.\d"
_CASTABLE = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity)|(?i:nan)(\(\w*\))?)$"
_FEWEST_PROBED, _PROBED_SHARE = 200, 0.005


class PlainColumns(NamedTuple):
    """`values` has a column for each that was read. It means nothing unless that `is_plain`."""

    values: NDArray[np.float64]
    is_plain: NDArray[np.bool_]


def read_plain(
    arrays: Sequence[pa.Array], point: Meaning
) -> Iterator[tuple[list[int], PlainColumns]]:
    """Each block's positions among the arrays, and its numbers. Infinities become empty cells."""
    for positions, cells in joined_blocks(arrays):
        if block := read_joined(cells, len(positions), point):
            yield positions, block


def read_joined(
    cells: pa.Array, n_columns: int, point: Meaning, step: int = 1
) -> PlainColumns | None:
    """The numbers of columns that lie end to end. None may stand for none being plain.

    Only every `step`-th of the `cells` is one, and the others must be null.
    """
    if cells.type in TEXT_TYPES:
        numbers, is_plain = _from_text(cells, n_columns, point)
    else:
        numbers, is_plain = _cast(cells), np.ones(n_columns, dtype=bool)
    if numbers is None:
        return None
    values = as_floats(numbers, step)
    values = values.reshape(n_columns, len(values) // n_columns).T
    if (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
    return PlainColumns(values, is_plain)


def read_part(
    cells: pa.Array, n_columns: int, point: Meaning, step: int = 1
) -> PlainColumns | None:
    """`read_joined` for some of the rows: a column that is plain in every part is so as a whole."""
    block = read_joined(cells, n_columns, point, step)
    if block and point == "thousands" and may_hold(cells, "."):  # Another part may have commas.
        block.is_plain[_columns_with(pc.match_substring_regex(cells, _POINTED), n_columns)] = False
    return block


def joined_blocks(arrays: Sequence[pa.Array]) -> Iterator[tuple[list[int], pa.Array]]:
    """Columns of one length and type end to end, with their positions. Categories are left out."""
    by_type = defaultdict(list)
    for position, array in enumerate(arrays):
        if not isinstance(array, pa.DictionaryArray):
            by_type[array.type.id].append(position)
    for positions in by_type.values():
        for block in column_blocks(len(arrays[0]), len(positions)):
            alike = [arrays[position] for position in positions[block]]
            yield positions[block], pa.concat_arrays(alike) if len(alike) > 1 else alike[0]


def may_hold(texts: pa.Array, character: str) -> bool:
    """A quick look at the bytes, which may include those of cells that are null."""
    first, last = offsets_of(texts)[[0, -1]]
    return bool((bytes_of(texts)[first:last] == ord(character)).any())


def _from_text(
    cells: pa.Array, n_columns: int, point: Meaning
) -> tuple[pa.Array | None, NDArray[np.bool_]]:
    columns_with = partial(_columns_with, n_columns=n_columns)
    is_plain = np.ones(n_columns, dtype=bool)
    has_points = point != "decimal" and may_hold(cells, ".")
    if has_points:
        is_plain = ~columns_with(pc.match_substring_regex(cells, _MAYBE_THOUSANDS))
    if point == "thousands":
        replaced = _commas_to_points(cells)
        if has_points:  # A column with a point keeps its commas, and so gets a closer look.
            pointed = columns_with(pc.match_substring_regex(cells, _POINTED))
            replaced = pc.if_else(np.repeat(pointed, len(cells) // n_columns), cells, replaced)
        cells = replaced
    # One `NA` would make a whole cast fail, and a rare one escapes the probe.
    if may_hold(cells, "N") or (numbers := _cast(cells)) is None:
        numbers = _cast(cells := _without_marks(cells))
    if numbers is None and n_columns > 1:
        others = pc.invert(pc.match_substring_regex(cells, _CASTABLE))
        is_plain &= ~columns_with(others)
        numbers = _cast(pc.if_else(others, None, cells))
    return numbers, is_plain


def _commas_to_points(cells: pa.Array) -> pa.Array:
    """One byte stands for another, so no cell moves."""
    offsets = offsets_of(cells)
    text = bytes_of(cells)[offsets[0] : offsets[-1]]
    text = text + (text == ord(",")) * np.uint8(ord(".") - ord(","))
    buffers = [as_bits(is_valid(cells)), pa.py_buffer(offsets - offsets[0]), pa.py_buffer(text)]
    return pa.Array.from_buffers(cells.type, len(cells), buffers)


def _without_marks(cells: pa.Array) -> pa.Array:
    """With null for `NA` and the like. Only the cells that end in no digit are looked up."""
    offsets, text = offsets_of(cells), bytes_of(cells)
    starts, stops = offsets[:-1], offsets[1:]
    is_odd = starts == stops
    if len(text):
        last = text.take(np.subtract(stops, 1, dtype=np.intp))
        is_odd |= (last < ord("0")) | (last > ord("9"))
    if not len(odd := np.flatnonzero(is_odd & is_valid(cells))):
        return cells
    is_mark = np.zeros(len(cells), dtype=bool)
    is_mark[odd] = pc.is_in(cells.take(odd), _COMMON_MARKS)
    marks = pa.Array.from_buffers(pa.bool_(), len(cells), [None, as_bits(is_mark)])
    return pc.if_else(marks, None, cells)


def _columns_with(flags: pa.Array, n_columns: int) -> NDArray[np.bool_]:
    marks = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return marks.reshape(n_columns, -1).any(axis=1)


def _cast(cells: pa.Array) -> pa.Array | None:
    """The cells as floats, if all are. Each that fails costs much, so a few are tried first."""
    with suppress(pa.ArrowInvalid):
        if len(cells) > 10 * _FEWEST_PROBED and cells.type in TEXT_TYPES:
            n_probed = max(_FEWEST_PROBED, int(_PROBED_SHARE * len(cells)))
            probe = cells.take(np.arange(0, len(cells), len(cells) // n_probed))
            pc.call_function("cast", [probe], _TO_FLOAT)
        return pc.call_function("cast", [cells], _TO_FLOAT)
    return None
