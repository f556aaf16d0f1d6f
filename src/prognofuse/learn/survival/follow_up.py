"""The `y` of a model of time to event."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT

FIELDS = np.dtype([("time", np.float64), ("status", np.int64)])


def as_follow_up(y: Any) -> NDArray:
    """A data frame of time and status, or scikit-survival's array, as an array of `FIELDS`."""
    time, status = map(_numbers, _time_and_status(y))
    if (wrong := ~(np.isfinite(time) & (time >= 0))).any():
        raise InputError("recipe.follow_up.bad_time", n=wrong.sum(), position=wrong.argmax())
    if (wrong := ~np.isin(status, (CENSORED, EVENT, COMPETING))).any():
        raise InputError("recipe.follow_up.bad_status", n=wrong.sum(), position=wrong.argmax())
    follow_up = np.empty(len(time), dtype=FIELDS)
    follow_up["time"], follow_up["status"] = time, status
    return follow_up


def _time_and_status(y: Any) -> tuple[pd.Series, pd.Series]:
    """Names tell the two apart, else a type of bool, else scikit-survival's order."""
    structured = isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.names is not None
    if not (structured or isinstance(y, pd.DataFrame | dict)):
        raise InputError("recipe.follow_up.bad_shape")
    frame = pd.DataFrame(y)
    names = [str(name).lower() for name in frame.columns]
    if names.count("time") == names.count("status") == 1:
        return frame.iloc[:, names.index("time")], frame.iloc[:, names.index("status")]
    if len(names) == 2:
        signs_of_status = (
            [pd.api.types.is_bool_dtype(dtype) for dtype in frame.dtypes],
            [name in ("status", "event") for name in names],
            [name != "time" for name in names],
            [structured, False],
        )
        for first, second in signs_of_status:
            if first != second:
                return frame.iloc[:, int(first)], frame.iloc[:, int(second)]
    raise InputError("recipe.follow_up.bad_shape")


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    """NaN stands for anything else. Dates and durations would otherwise become nanoseconds."""
    if column.dtype.kind in "mM":
        return np.full(len(column), np.nan)
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
