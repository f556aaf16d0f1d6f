"""Parquet files, and other columns that are stored with their types."""

import pyarrow as pa

from prognofuse.errors import InputError
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.upload import File
from prognofuse.tables.table import Table, decode_long_factor
from prognofuse.tables.values.cells import to_array
from prognofuse.tables.values.numeric.numbers import origin_of
from prognofuse.tables.values.text import excerpt

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_parquet(path: File) -> Table:
    """Whole numbers stay exact, so long ids survive."""
    from pyarrow import parquet

    try:
        with path.open("rb") as raw, parquet.ParquetFile(raw) as file:
            require_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
            stored = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        detail = excerpt(str(error), 120)
        raise InputError("tables.bad_parquet", source=path.name, detail=detail) from None
    headers = ["" if name.startswith("__index_level_") else name for name in stored.column_names]
    arrays = [as_typed(column.combine_chunks()) for column in stored.columns]
    return Table.from_columns(path.stem, origin_of(path.name, arrays), headers, arrays)


def as_typed(array: pa.Array) -> pa.Array:
    """The array in one of the types that `Cells` knows."""
    if array.type == pa.float32():  # By way of its digits, so that 0.1 stays 0.1.
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(array.type) or array.type in (pa.float64(), pa.string()):
        return array
    return decode_long_factor(to_array(array.to_pandas()))
