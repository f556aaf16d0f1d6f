"""The labels that SPSS and Stata give to some or all of a column's values."""

import re
from typing import Any

import pandas as pd

from prognofuse.tables.values.missing import missing_among
from prognofuse.tables.values.text import NOTHING_WORDS, cell_text, level_key

_CONVENTIONAL_CODE = re.compile(r"([6-9])\1+|9+[4-9]|99+\d")  # 77, 666, 98, 9990


def apply_labels(series: pd.Series, labels: dict[Any, str], header: str) -> tuple[pd.Series, bool]:
    """The column as categories or, if few of its values have labels, still as a measurement.

    Also returns whether codes were taken out of a measurement.
    """
    keys = {code: level_key(label) for code, label in labels.items() if level_key(label)}
    is_measurement = series.dtype.kind in "iuf" and not _mostly_labelled(series, keys)
    missing = missing_among(keys.values(), "" if is_measurement else header)
    emptied = series.isin([code for code, key in keys.items() if key in missing])
    series = series.mask(emptied)
    if series.dtype.kind not in "iuf" or _mostly_labelled(series, keys):
        present = series.dropna().unique().tolist()
        texts = {code: labels[code] if code in keys else cell_text(code) for code in present}
        return series.map(texts).astype("category"), False

    amounts = series[~series.isin(list(keys))]
    codes = [code for code, key in keys.items() if _is_no_amount(code, key, amounts)]
    coded = series.isin(codes)
    means_zero = series.isin([code for code in codes if keys[code] in NOTHING_WORDS])
    return series.mask(coded).mask(means_zero, 0), bool(coded.any() or emptied.any())


def _mostly_labelled(series: pd.Series, keys: dict[Any, str]) -> bool:
    present = series.dropna().unique().tolist()
    return 2 * sum(code in keys for code in present) > len(present)


def _is_no_amount(code: Any, key: str, amounts: pd.Series) -> bool:
    """Whether a labelled value is a code beyond the measurements, whatever its label's language.

    A label that quotes its value, as in 99 = "99 or older", names an amount. So does 0 = "never".
    """
    if isinstance(code, str) or re.search(rf"(?<!\d){re.escape(cell_text(code))}(?!\d)", key):
        return False
    if code < 0:
        return bool(amounts.min() >= 0)
    return bool(code > amounts.max() and _CONVENTIONAL_CODE.fullmatch(cell_text(code)))
