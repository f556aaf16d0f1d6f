"""Finding the column that identifies the patients in each table."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prognofuse.cohort.reading.sources import Place, select
from prognofuse.errors import InputError
from prognofuse.tables import Table, read_ids
from prognofuse.tables.table import UNNAMED
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.names import names_patient, names_record, names_row_number
from prognofuse.tables.values.text import argument, normalise, quoted

_CODE = r"^\s*[A-Za-z][A-Za-z_-]*\d[\w-]*\s*$"
_FRACTION = r"\.\d*[1-9]"


def find_id_columns(
    tables: Sequence[Table], named: str | None, reserved: Collection[Place]
) -> dict[str, str | None]:
    """Each table's id column. The first table leads; a sheet without patients is left out."""
    lead, *others = tables
    if named:
        select(tables, named, "--id")
    chosen = (lead.find(named) if named else None) or _evident(lead, others, reserved)
    if chosen is None:
        if others and not all(_is_aside(table, lead, reserved) for table in others):
            raise _no_id_error(lead)
        return {lead.name: None}
    columns: dict[str, str | None] = {lead.name: chosen}
    for table in others:
        header = table.find(named or chosen) or _counterpart(table, lead.cells(chosen), reserved)
        if header:
            columns[table.name] = header
        elif not _is_aside(table, lead, reserved):
            raise _no_id_error(table, chosen)
    return columns


def holds_measurements(cells: Cells) -> bool:
    """Whether a column has fractions, which ids have not."""
    return _share(cells, _FRACTION) > 0.05 and _share(cells, r"^[-\d.eE]+$") > 0.5


def _share(cells: Cells, pattern: str) -> float:
    sample = cells.array[:200].cast(pa.string()).drop_null()
    return pc.mean(pc.match_substring_regex(sample, pattern)).as_py() or 0.0


def _evident(lead: Table, others: Sequence[Table], reserved: Collection[Place]) -> str | None:
    """The likeliest id: in most tables, then never repeated, then best named, then leftmost."""
    ranks = _candidates(lead, reserved)
    for header in lead.columns[:3]:
        free = header not in ranks and (lead.name, header) not in reserved
        if free and others:
            # Running numbers need not agree between files, so only --id makes them the key.
            shared = all(table.find(header) for table in others) and not names_row_number(header)
            cells = lead.cells(header)
            if shared and _distinct_share(cells) > 0.9 and not holds_measurements(cells):
                ranks[header] = 0
        elif free and names_row_number(header) and _distinct_share(lead.cells(header)) == 1:
            ranks[header] = -1
    if len(ranks) < 2:
        return next(iter(ranks), None)

    def merit(header: str) -> tuple[int, bool, int]:
        unique = _distinct_share(lead.cells(header)) == 1 and ranks[header] >= 0
        return sum(bool(table.find(header)) for table in others), unique, ranks[header]

    return max(ranks, key=merit)


def _candidates(table: Table, reserved: Collection[Place]) -> dict[str, int]:
    """Columns whose header, or whose place and content, say that they are ids; with a rank."""
    ranks = {}
    for j, header in enumerate(table.columns):
        if (table.name, header) in reserved or not (j == 0 or names_record(header)):
            continue
        cells = table.cells(header)
        # Rounding can make all ids equal, and they must still be found in order to be refused.
        rounded = names_record(header) and _share(cells, r"[eE]\+1\d$|^\d{15}0+$") > 0.5
        # A yes-or-no column, such as PID for pelvic inflammatory disease, identifies nobody.
        share = _distinct_share(cells) if names_patient(header) else 0
        if rounded or share == 1 or (share > 0.02 and len(cells.distinct.texts) > 3):
            ranks[header] = 3
        elif names_record(header) and not _names_contact(header) and not holds_measurements(cells):
            if _distinct_share(cells) > (
                0.05 if j == 0 and len(cells.distinct.texts) > 20 else 0.5
            ):
                ranks[header] = 2
        elif j == 0 and _share(cells, _CODE) > 0.9:
            many = len(cells.distinct.texts) > 20 and _distinct_share(cells) > 0.15
            if many or header.startswith(UNNAMED) or _distinct_share(cells) == 1:
                ranks[header] = 1
    return ranks


def _names_contact(header: str) -> bool:
    return any(
        word in normalise(header) for word in ("phone", "code", "电话", "手机", "邮编", "床号")
    )


def _distinct_share(cells: Cells) -> float:
    array = cells.array.indices if cells.is_labelled else cells.array
    filled = len(array) - array.null_count
    return pc.count_distinct(array).as_py() / filled if 2 * filled > len(array) else 0.0


def _counterpart(table: Table, ids: Cells, reserved: Collection[Place]) -> str | None:
    """An id column under another header, known by holding the same ids."""
    known = {normalise(text).lstrip("0") for text in read_ids(ids)}
    ranks = _candidates(table, reserved)
    for header in sorted(ranks, key=lambda name: -ranks[name]):
        own = {normalise(text).lstrip("0") for text in read_ids(table.cells(header))}
        if 2 * len(own & known) > min(len(own), len(known)):
            return header
    return None


def _is_aside(table: Table, lead: Table, reserved: Collection[Place]) -> bool:
    """Whether this is a workbook's code book or summary: no ids, and few rows or few numbers."""
    if ', sheet "' not in table.source or max(_candidates(table, reserved).values(), default=0) > 1:
        return False
    numeric = [_share(table.cells(header), r"^-?[\d.]+$") > 0.9 for header in table.columns[:20]]
    return 2 * len(table.rows) < len(lead.rows) or bool(np.mean(numeric) < 0.5)


def _no_id_error(table: Table, expected: str | None = None) -> InputError:
    what = f'no id column "{expected}"' if expected else "no evident id column"
    return InputError(
        f"Cannot join the tables: {table.source} has {what}. Its columns are "
        f"{quoted(table.columns, 8)}.\nEvery table needs one row for each patient, and the "
        "patient's id under the same header. Name that column with --id"
        + (
            f", or leave this table out: --exclude {argument(table.name + ':*')}"
            if expected
            else "."
        )
    )
