"""A noisy sum over hashed rows, which shows a large overlap of two cohorts but no one patient.

Each distinct row is hashed to `LENGTH` signs, and the signs are summed. A row's signs times the
sum, over `LENGTH`, is 1 if the row is in it and 0 if not, give or take the noise. That is far too
little to go on for one row, but over many rows the ones add up faster than the noise.

One row moves the sum by `sqrt(LENGTH)`, so this is the Gaussian mechanism with the parameter
`PRIVACY` (Dong, Roth and Su, JRSS B 2022;84:3).
"""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from prognofuse.measure.statistic import Floats
from prognofuse.results import schema

LENGTH, PRIVACY = 1024, 0.4
_NOISE = math.sqrt(LENGTH) / PRIVACY
_ENOUGH_MEASUREMENTS, _MOST_COLUMNS = 10, 100
_DIGITS = 5  # Significant ones, so that another program's last digits make no difference.
_ROWS_AT_ONCE = 4096


class Sketch(schema.Part):
    """`twin_share` is about the share of patients whose row another one has too."""

    columns: list[str] = Field(min_length=1)
    sums: list[Annotated[int, Field(gt=-(2**31), lt=2**31)]] = Field(
        min_length=LENGTH, max_length=LENGTH
    )
    twin_share: float = Field(ge=0, le=1)

    def count(self, rows: Collection[bytes]) -> tuple[float, float]:
        """About how many of these distinct rows are in the sum, and the standard error of that."""
        sums = np.array(self.sums, dtype=np.float64)
        error = math.sqrt(len(rows) * np.mean(sums**2) / LENGTH)
        return float(_sum_of_signs(list(rows)) @ sums / LENGTH), error


def sketched_columns(is_measurement: Mapping[str, bool]) -> list[str]:
    """Few columns, since a change in any of them hides a patient; but enough to tell rows apart."""
    measurements = [key for key, fine in is_measurement.items() if fine]
    if len(measurements) >= _ENOUGH_MEASUREMENTS:
        return measurements[:_ENOUGH_MEASUREMENTS]
    return sorted(is_measurement, key=lambda key: not is_measurement[key])[:_MOST_COLUMNS]


def patient_rows(values: Floats, groups: NDArray | None) -> Counter[bytes]:
    """How many patients have each row. A patient with several rows is known by one of them."""
    with np.errstate(divide="ignore", invalid="ignore"):
        powers = np.nan_to_num(np.floor(np.log10(np.abs(values)) + 1e-9), neginf=0).clip(-290, 290)
    # The small addition keeps a 5 in the next place from falling either way.
    digits = np.floor(values / 10**powers * 10 ** (_DIGITS - 1) + 0.500_001)
    cells = np.where(np.isnan(values), -(2**40), 1000 * digits + powers).clip(-(2**40), 2**40)
    rows = [row.tobytes() for row in cells.astype("<i8")]
    if groups is not None:
        rows = list(
            {group: row for row, group in sorted(zip(rows, groups.tolist(), strict=True))}.values()
        )
    return Counter(rows)


def sketch_of(columns: list[str], rows: Counter[bytes], secret: bytes) -> Sketch:
    """The noise is drawn from `secret`, which nobody without the whole cohort may know."""
    rng = np.random.default_rng(int.from_bytes(hashlib.sha256(secret).digest()))
    sums = _sum_of_signs(list(rows)) + rng.normal(0, _NOISE, LENGTH)
    n_twins = sum(n for n in rows.values() if n > 1)
    # A patient moves this count by 2 at most, and it gets a small share of the allowance.
    twin_share = (n_twins + rng.normal(0, 2 / (PRIVACY / 4))) / rows.total()
    return Sketch(
        columns=columns,
        sums=np.round(sums).astype(int).tolist(),
        twin_share=round(float(np.clip(twin_share, 0, 1)), 2),
    )


def _sum_of_signs(rows: Sequence[bytes]) -> Floats:
    ones = np.zeros(LENGTH)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        hashes = (
            hashlib.shake_128(row).digest(LENGTH // 8)
            for row in rows[start : start + _ROWS_AT_ONCE]
        )
        bits = np.unpackbits(np.frombuffer(b"".join(hashes), dtype=np.uint8))
        ones += bits.reshape(-1, LENGTH).sum(axis=0, dtype=np.int32)
    return 2 * ones - len(rows)
