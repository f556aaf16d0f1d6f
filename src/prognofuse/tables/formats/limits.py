"""The largest input that is read."""

from prognofuse.errors import InputError

MAX_BYTES = 4_000_000_000  # A file, and a workbook once unpacked.
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_CATEGORIES = 1_000


def require_size(source: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is past a limit."""
    for count, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source} spans {count:,} {what}; the limit is {limit:,}.\n"
                "Copy the rows and columns that the study needs into a new file."
            )
