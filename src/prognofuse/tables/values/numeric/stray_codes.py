"""Numbers such as 999 or -1 that stand for "not known", though nobody has declared them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# "evident": no measurement. "doubtful": it may be an assay's ceiling, or a category of its own.
# "faint": a -1 among a few whole numbers, which is most often a real step, as in copy numbers.
Evidence = Literal["evident", "doubtful", "faint"]

_HIGH_CODES = (9, 99, 888, 999, 8888, 9999, 99999)
_LOW_CODES = (-1, -9, -99, -999, -9999)
_FEWEST_CODED, _FEW_VALUES = 3, 10
_OUT_OF_REACH = 6  # Standard deviations on the log scale.


def may_hold_codes(X: Floats) -> NDArray[np.bool_]:
    """Which columns end in such a number."""
    low = np.equal.outer(np.fmin.reduce(X), _LOW_CODES).any(axis=-1)
    return np.logical_or(low, np.equal.outer(np.fmax.reduce(X), _HIGH_CODES).any(axis=-1))


def stray_codes(column: Floats, fewest: int = _FEWEST_CODED) -> Iterator[tuple[int, Evidence]]:
    """The codes that several patients share at either end, well apart from all other values."""
    if not (len(column) and may_hold_codes(column)):
        return
    values = column[~np.isnan(column)]
    for code in sorted({values.min(), values.max()} & {*_LOW_CODES, *_HIGH_CODES}):
        rest = values[values != code]
        if len(values) - len(rest) >= fewest and (evidence := _evidence(code, rest)):
            yield int(code), evidence


def _evidence(code: float, rest: Floats) -> Evidence | None:
    n_distinct = len(np.unique(rest))
    if n_distinct < 2 or not (rest.min() >= 0 > code or code > 2 * rest.max() > 0):
        return None
    if n_distinct <= _FEW_VALUES:
        if code == -1:
            return "faint" if n_distinct > 2 else None
        return "doubtful" if code != 9 or not (rest % 1).any() else None
    if code < 0:
        return "evident"
    if code == 9:
        return None
    logs = np.log(rest[rest > 0])
    return "evident" if np.log(code) > logs.mean() + _OUT_OF_REACH * logs.std() else "doubtful"
