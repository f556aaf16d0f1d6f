"""The largest input that is read. The limit in bytes is in `files`."""

from prognofuse.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_CATEGORIES = 1_000


def require_size(source: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is past a limit."""
    if refusal := size_refusal(source, n_rows, n_columns, n_rows):
        raise refusal


def size_refusal(source: str, n_rows: int, n_columns: int, n_held: int) -> InputError | None:
    """The limit on cells is for the sake of memory, so it counts only the rows that are held."""
    counts = {"rows": n_rows, "columns": n_columns, "cells": n_held * n_columns}
    for what, limit in (("rows", MAX_ROWS), ("columns", MAX_COLUMNS), ("cells", MAX_CELLS)):
        if counts[what] > limit:
            return InputError(f"tables.too_many.{what}", source=source, n=counts[what], limit=limit)
    return None
