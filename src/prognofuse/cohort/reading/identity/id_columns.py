"""Finding the column that identifies the patients in each table."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prognofuse.cohort.reading.sources import TableColumn, select
from prognofuse.errors import InputError, refuse_any
from prognofuse.messages import Fix, Message
from prognofuse.tables import Table, read_ids
from prognofuse.tables.table import UNNAMED
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.names import names_patient, names_record, names_row_number, words
from prognofuse.tables.values.text import normalise

SAMPLED_CELLS = 200  # From the top of a column, to see how it is written.

_CODE = r"^\s*[A-Za-z][A-Za-z_-]*\d[\w-]*\s*$"
_CONTACT = re.compile("phone|code|电话|手机|邮编|床号")
_STAFF = re.compile(
    r"doctor|physician|surgeon|clinician|oncologist|nurse|provider|operator|医生|医师|术者"
)
_PLACE = re.compile(
    r"(?:hospital|clinic|site|cent(?:er|re)|practice|unit|ward|bed)\b|医院|中心|科室|病区|床号"
)
_FRACTION = r"\.\d*[1-9]"
# The evidence that a column is the id, weakest first.
_RUNNING_NUMBER, _SHARED_HEADER, _HOLDS_CODES, _NAMES_RECORD, _NAMES_PATIENT = range(5)


def leading_id_column(
    tables: Sequence[Table], named: str | None, reserved: Collection[TableColumn]
) -> str | None:
    """The id column of the first table, which needs none if no other table holds patients."""
    lead, *others = tables
    if named:
        problems: list[Message] = []
        select(tables, named, "id", problems)
        refuse_any(problems)
    header = (lead.find(named) if named else None) or _likeliest(lead, others, reserved)
    if header is None and not all(_is_code_book(table, lead, reserved) for table in others):
        raise InputError("cohort.no_id", fix=Fix("id"), source=lead.source, names=lead.columns)
    return header


def other_id_column(
    table: Table, lead: Table, lead_id: str, named: str | None, reserved: Collection[TableColumn]
) -> str | None:
    """The id column of a further table, or None for a sheet that holds no patients."""
    header = table.find(named or lead_id) or _counterpart(table, lead.cells(lead_id), reserved)
    if header is None and not _is_code_book(table, lead, reserved):
        fixes = [Fix("id"), Fix("exclude", [f"{table.name}:*"])]
        about = {"source": table.source, "name": lead_id, "names": table.columns}
        raise InputError("cohort.lacks_id", fix=fixes, **about)
    return header


def holds_measurements(cells: Cells) -> bool:
    """Whether a column has fractions, which ids have not."""
    return _share(cells, _FRACTION) > 0.05 and _share(cells, r"^[-\d.eE]+$") > 0.5


def holds_codes(cells: Cells) -> bool:
    """Whether a column is written like ids, as `P017` and `TCGA-A1-0042` are."""
    return _share(cells, _CODE) > 0.9


def names_staff(header: str) -> bool:
    """Whether the column is about the doctor rather than the patient."""
    return bool(_STAFF.search(words(header)))


def may_name_hospital(header: str) -> bool:
    """Whether the header is like `hospital_id`: the patient's number there, or the hospital's."""
    return bool(_PLACE.match(words(header)))


def _share(cells: Cells, pattern: str) -> float:
    sample = cells.array[:SAMPLED_CELLS].cast(pa.string()).drop_null()
    return pc.mean(pc.match_substring_regex(sample, pattern)).as_py() or 0.0


def _likeliest(
    lead: Table, others: Sequence[Table], reserved: Collection[TableColumn]
) -> str | None:
    """The likeliest id: in most tables, then never repeated, then best named, then leftmost."""
    ranks = _candidates(lead, reserved)
    for header in lead.columns[:3]:
        free = header not in ranks and (lead.name, header) not in reserved
        if free and others:
            # Running numbers need not agree between files, so only --id makes them the key.
            shared = all(table.find(header) for table in others) and not names_row_number(header)
            cells = lead.cells(header)
            if shared and _distinct_share(cells) > 0.9 and not holds_measurements(cells):
                ranks[header] = _SHARED_HEADER
        elif free and names_row_number(header) and _distinct_share(lead.cells(header)) == 1:
            ranks[header] = _RUNNING_NUMBER
    if len(ranks) < 2:
        return next(iter(ranks), None)

    def preference(header: str) -> tuple[int, bool, int]:
        unique = _distinct_share(lead.cells(header)) == 1 and ranks[header] != _RUNNING_NUMBER
        return sum(bool(table.find(header)) for table in others), unique, ranks[header]

    return max(ranks, key=preference)


def _candidates(table: Table, reserved: Collection[TableColumn]) -> dict[str, int]:
    """Columns whose header, or whose place and content, say that they are ids; with a rank."""
    ranks = {}
    for j, header in enumerate(table.columns):
        record = names_record(header)
        if (table.name, header) in reserved or not (j == 0 or record):
            continue
        cells = table.cells(header)
        if names_staff(header) or (may_name_hospital(header) and 0 < _distinct_share(cells) <= 0.5):
            continue
        # Rounding can make all ids equal, and they must still be found in order to be refused.
        rounded = record and _share(cells, r"[eE]\+1\d$|^\d{15}0+$") > 0.5
        # A yes-or-no column, such as PID for pelvic inflammatory disease, identifies nobody.
        share = _distinct_share(cells) if names_patient(header) else 0
        if rounded or share == 1 or (share > 0.02 and len(cells.distinct.texts) > 3):
            ranks[header] = _NAMES_PATIENT
        elif record and not _CONTACT.search(normalise(header)) and not holds_measurements(cells):
            needed = 0.05 if j == 0 and len(cells.distinct.texts) > 20 else 0.5
            if _distinct_share(cells) > needed:
                ranks[header] = _NAMES_RECORD
        elif j == 0 and holds_codes(cells):
            many = len(cells.distinct.texts) > 20 and _distinct_share(cells) > 0.15
            if many or header.startswith(UNNAMED) or _distinct_share(cells) == 1:
                ranks[header] = _HOLDS_CODES
    return ranks


def _distinct_share(cells: Cells) -> float:
    array = cells.array.indices if cells.is_labelled else cells.array
    filled = len(array) - array.null_count
    return pc.count_distinct(array).as_py() / filled if 2 * filled > len(array) else 0.0


def _counterpart(table: Table, ids: Cells, reserved: Collection[TableColumn]) -> str | None:
    """An id column under another header, known by holding the same ids."""
    known = {normalise(t).lstrip("0") for t in read_ids(ids, [Fix("id")])}
    ranks = _candidates(table, reserved)
    for header in sorted(ranks, key=lambda name: -ranks[name]):
        own = {normalise(t).lstrip("0") for t in read_ids(table.cells(header), [Fix("id")])}
        if 2 * len(own & known) > min(len(own), len(known)):
            return header
    return None


def _is_code_book(table: Table, lead: Table, reserved: Collection[TableColumn]) -> bool:
    """Whether this is a workbook's code book or summary: no ids, and few rows or few numbers."""
    if not table.origin.is_sheet:
        return False
    if any(rank >= _NAMES_RECORD for rank in _candidates(table, reserved).values()):
        return False
    numeric = [_share(table.cells(header), r"^-?[\d.]+$") > 0.9 for header in table.columns[:20]]
    return 2 * len(table.rows) < len(lead.rows) or bool(np.mean(numeric) < 0.5)
