"""Read and write tables, parse their cells, and learn their columns' types."""

from prognofuse.tables.encoding import Encoded, encode
from prognofuse.tables.infer import infer_rules
from prognofuse.tables.rules import Column, ColumnRule
from prognofuse.tables.write import write_csv, write_workbook

__all__ = [
    "Column",
    "ColumnRule",
    "Encoded",
    "encode",
    "infer_rules",
    "write_csv",
    "write_workbook",
]
