"""The `y` of a model of time to event."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FIELDS = np.dtype([("time", np.float64), ("status", np.int64)])


def as_follow_up(y: Any) -> NDArray:
    """A data frame of time and status, as an array with those fields."""
    frame = pd.DataFrame(y)
    follow_up = np.empty(len(frame), dtype=FIELDS)
    follow_up["time"], follow_up["status"] = frame["time"], frame["status"]
    return follow_up
