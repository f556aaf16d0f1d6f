"""Files that store typed columns: SPSS, Stata, SAS and Parquet."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.upload import File
from prognofuse.tables.table import Table, decode_long_factor
from prognofuse.tables.values.cells import to_array
from prognofuse.tables.values.missing import missing_among
from prognofuse.tables.values.numbers import origin_of
from prognofuse.tables.values.text import cell_text, excerpt, normalise

_READERS = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}
_READERS |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
STATISTICS_SUFFIXES = tuple(_READERS)
PARQUET_SUFFIXES = (".parquet", ".pq")


def read_statistics_file(path: File, encoding: str | None) -> Table:
    """Value labels become categories, and declared missing values become empty cells."""
    import pyreadstat

    read = getattr(pyreadstat, _READERS[path.suffix.lower()])
    try:
        with path.open("rb") as file:  # The library itself cannot open every path on Windows.
            _, meta = read(file, metadataonly=True, encoding=encoding)
            require_size(path.name, meta.number_rows or 0, meta.number_columns)
            file.seek(0)
            frame, meta = read(file, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        about = {"source": path.name, "detail": excerpt(str(error), 120)}
        raise InputError("tables.bad_statistics_file", fix=Fix("encoding"), **about) from None
    arrays = []
    for name, series in frame.items():
        if meta.readstat_variable_types[name] == "float":
            series = series.astype(np.float32)
        labels = meta.variable_value_labels.get(name)
        arrays.append(_as_typed(to_array(_labelled(series, labels) if labels else series)))
    titles = [label or "" for label in meta.column_labels]
    origin = origin_of(path.name, arrays)
    return Table.from_columns(path.stem, origin, list(frame.columns), arrays, [titles], titles)


def _labelled(series: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """A measurement with a label on a few values, such as 0 = "never", stays a number."""
    marks = missing_among(map(normalise, labels.values())) - {""}
    series = series.mask(series.isin([code for code in labels if normalise(labels[code]) in marks]))
    present = series.dropna().unique().tolist()
    named = {code: labels[code] for code in present if normalise(labels.get(code, "")) != ""}
    if 2 * len(named) <= len(present) and series.dtype.kind in "iuf":
        return series
    texts = {code: named.get(code, cell_text(code)) for code in present}
    return series.map(texts).astype("category")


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
    arrays = [_as_typed(column.combine_chunks()) for column in stored.columns]
    return Table.from_columns(path.stem, origin_of(path.name, arrays), headers, arrays)


def _as_typed(array: pa.Array) -> pa.Array:
    """The array in one of the types that `Cells` knows."""
    if array.type == pa.float32():  # By way of its digits, so that 0.1 stays 0.1.
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(array.type) or array.type in (pa.float64(), pa.string()):
        return array
    return decode_long_factor(to_array(array.to_pandas()))
