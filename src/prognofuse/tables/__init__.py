"""Read and write tables, parse their cells, and learn their columns' types."""

from prognofuse.tables.encoding import Encoded, encode
from prognofuse.tables.ids import read_ids
from prognofuse.tables.infer import infer_rules
from prognofuse.tables.read import read_table, read_tables
from prognofuse.tables.rules import Column, ColumnRule
from prognofuse.tables.table import Table
from prognofuse.tables.upload import Upload
from prognofuse.tables.write import write_csv, write_workbook

__all__ = [
    "Column",
    "ColumnRule",
    "Encoded",
    "Table",
    "Upload",
    "encode",
    "infer_rules",
    "read_ids",
    "read_table",
    "read_tables",
    "write_csv",
    "write_workbook",
]
