"""Finding the table in a grid: its header, and which rows are patients."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.messages import Place
from prognofuse.tables.formats.grid import Grid, is_blank
from prognofuse.tables.layout.rows import Row, continues_header, describe, find_header, is_footer
from prognofuse.tables.table import Table
from prognofuse.tables.values.numeric.numbers import UNIT
from prognofuse.tables.values.text import MISSING_MARKS, clean, normalise

HEAD, TAIL = 50, 15  # The filled rows at each end, among which titles and totals are sought.
_SAMPLED_COLUMNS = 24
_UNIT_CELL = re.compile(rf"{UNIT}|[a-z]|units?|单位|[(\[].*[)\]]|.*[/=^×].*|score|text|number")
_SUBTOTALS = pa.array(["小计", "合计", "总计"])


def find_table(name: str, grid: Grid) -> Table:
    """Cut away titles, units, totals and empty rows and columns, and name the rest."""
    used, filled = grid.used_columns(), grid.filled_rows()
    if not len(filled):
        return Table.from_columns(name, grid.origin, [], [])
    rows = _sample_rows(grid, used, filled)
    main = find_header(rows)
    if not (rows[main].labels or rows[main].names_id) or _resembles_data(rows, main):
        texts = [text for text in rows[0].texts if text]
        raise InputError("tables.no_header", source=grid.origin.source, texts=texts)
    start = main + 1
    while start < min(main + 3, len(rows)) and continues_header(
        rows[start], rows[main], rows[start + 1 :]
    ):
        start += 1
    top = main - 1 if main and not rows[main].after_gap and len(rows[main - 1].filled) > 1 else main
    lines = _lines(grid, used, filled[top:start])
    headers, aliases = _headers(lines, rows[top:start], main - top)

    body = filled[start : len(filled) - _count_footers(rows[start:])]
    body = body[~_page_breaks([grid.columns[j] for j in used[:3]], filled[main])[body]]
    short_rows = _check_widths(grid, filled[top:start], body)
    kept = [
        j
        for j, header in enumerate(headers)
        if header or not is_blank(grid.columns[used[j]])[body].all()
    ]
    table = Table.from_columns(
        name,
        replace(grid.origin, rows=grid.origin.rows[body]),
        [headers[j] for j in kept],
        grid.cut([used[j] for j in kept], body),
        [[names[j] for j in kept] for names in aliases],
        [" ".join(line[j] for line in lines[main - top + 1 :]) for j in kept],
        size_is_checked=True,  # By the grid's reader, which knows how much of it is held.
    )
    skipped = np.ones(len(grid.origin.rows), dtype=bool)
    skipped[body] = skipped[filled[main]] = False
    skipped_rows = grid.origin.rows[filled[skipped[filled]]]
    hidden_rows = _within(grid.markup.hidden_rows, len(grid.origin.rows))
    hidden_columns = _within(grid.markup.hidden_columns, len(grid.columns))
    return replace(
        table,
        skipped_rows=tuple(skipped_rows.tolist()),
        short_rows=short_rows,
        hidden_rows=tuple(table.rows[hidden_rows[body]].tolist()),
        hidden_columns=tuple(headers[j] for j in kept if hidden_columns[used[j]] and headers[j]),
        grid=grid.below(int(filled[main]), used),
        header_cells=lines[main - top],
    )


def _within(spans: list[range], length: int) -> NDArray[np.bool_]:
    inside = np.zeros(length, dtype=bool)
    for span in spans:
        inside[span.start : span.stop] = True
    return inside


def _sample_rows(grid: Grid, columns: list[int], filled: NDArray[np.intp]) -> list[Row]:
    """The first and last rows, in the first columns and a few others across the table."""
    half = _SAMPLED_COLUMNS // 2
    sample = columns[:half] + columns[half :: max(1, len(columns) // half)]
    ends = np.r_[filled[:HEAD], filled[HEAD:][-TAIL:]]
    gaps = np.diff(filled, prepend=filled[0]) > 1
    texts = list(map(tuple, _lines(grid, sample, ends)))
    return describe(texts, gaps[np.searchsorted(filled, ends)].tolist())


def _lines(grid: Grid, columns: list[int], positions: NDArray[np.intp]) -> list[list[str]]:
    """Some rows, cleaned."""
    lines = grid.lines(columns, positions)
    cleaned = {cell: clean(cell or "") for cell in set().union(*lines)}
    return [[cleaned[cell] for cell in line] for line in lines]


def _resembles_data(rows: list[Row], main: int) -> bool:
    """Whether even the best candidate is a patient, with a name or a rare answer in its row."""
    row = rows[main]
    patients_above = sum(len(above.familiar) > max(len(above.strange), 1) for above in rows[:main])
    like_the_rest = len(row.familiar) >= len(row.strange) and row.filled[0] in row.familiar
    return not row.names_id and (patients_above > 1 or like_the_rest)


def _headers(
    lines: list[list[str]], rows: list[Row], main: int
) -> tuple[list[str], list[list[str]]]:
    """One name a column, and its other names, from the rows that make up the header."""
    if len(lines) == 1:
        return lines[0], []
    named = [i for i, line in enumerate(lines) if i <= main or not _are_units(line, lines[main])]
    # A group's heading stands over its first column only.
    groups = list(lines[named[0]])
    for j in range(1, len(groups)):
        groups[j] = groups[j] or groups[j - 1]
    lowest = [
        next(filter(None, (lines[i][j] for i in named[::-1])), "") for j in range(len(groups))
    ]
    joined = [
        f"{group} {name}".strip() if name and group != name else name
        for group, name in zip(groups, lowest, strict=True)
    ]
    complete = [i for i in named if all(lines[i]) and len(set(lines[i])) == len(groups)]
    if complete:
        headers = lines[next((i for i in complete if rows[i].names_id), complete[-1])]
    else:
        counts = Counter(lowest)
        headers = [j if counts[name] > 1 else name for name, j in zip(lowest, joined, strict=True)]
    return headers, [*(lines[i] for i in named), joined]


def _are_units(line: list[str], header: list[str]) -> bool:
    keys = [
        normalise(cell) for cell, above in zip(line, header, strict=True) if cell and cell != above
    ]
    units = sum(key in MISSING_MARKS or bool(_UNIT_CELL.fullmatch(key)) for key in keys)
    under_gaps = sum(bool(cell) and not above for cell, above in zip(line, header, strict=True))
    return 2 * units >= len(keys) and under_gaps == 0


def _count_footers(rows: list[Row]) -> int:
    """How many of the last rows are totals or notes."""
    count = 0
    for i in range(len(rows) - 1, max(len(rows) - TAIL, 0), -1):
        set_apart = any(row.after_gap for row in rows[max(i - 4, 1) : i + 1])
        if not (rows[i].filled and is_footer(rows[i], rows[:i], set_apart=set_apart)):
            break
        count += 1
    return count


def _page_breaks(columns: list[pa.Array], header: int) -> NDArray[np.bool_]:
    """Subtotals, and the header again, as in an export of several pages."""
    named = [column for column in columns[:3] if column[header].is_valid] or columns[:1]
    again = pc.equal(named[0], named[0][header])
    for column in named[1:]:
        again = pc.and_(again, pc.equal(column, column[header]))
    found = pc.or_(again.fill_null(False), pc.is_in(columns[0], _SUBTOTALS))
    return found.to_numpy(zero_copy_only=False)


def _check_widths(grid: Grid, header: NDArray[np.intp], body: NDArray[np.intp]) -> int:
    """Refuse rows whose cells have slid past the header. Returns how many rows stop short."""
    if grid.widths is None or not len(body):
        return 0
    width, widths = int(grid.widths[header].max()), grid.widths[body]
    if (widths == width).all():
        return 0
    slid = np.zeros(len(body), dtype=bool)
    for j in (j for j in grid.used_columns() if j >= width):
        slid |= ~is_blank(grid.columns[j])[body]
    if 0 < (widths > width).mean() < 0.5 and is_blank(grid.columns[width - 1])[body].any():
        slid |= widths > width  # What slid out may have been an empty last cell.
    if slid.any():
        first = body[slid][0]
        place = Place(grid.origin.source, rows=(grid.origin.rows[first],))
        raise InputError("tables.long_row", place=place, n_cells=grid.widths[first], width=width)
    lines = grid.lines(range(width), header)
    named = max(j for line in lines for j, cell in enumerate(line) if (cell or "").strip()) + 1
    return int((widths < named).sum())
