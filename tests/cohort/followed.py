"""Patients with follow-up, as times and as dates."""

import numpy as np
import pandas as pd

from prognofuse.errors import InputError
from tests.cohort.patients import load

TIMES = {"outcome": "status", "time": "months"}
DATES = {"outcome": "status", "start": "surgery", "time": "last_seen", "event_date": "relapsed"}
MONTH = 365.25 / 12


def history(n=200, seed=0, effect=0.7, mean=70.0, accrual=84, closed=108):
    """Surgery over `accrual` months, and follow-up until month `closed`. `mean` is to the event."""
    rng = np.random.default_rng(seed)
    marker, entry = rng.normal(size=n), rng.integers(0, accrual * MONTH, n)
    followed = int(closed * MONTH) - entry
    due = np.ceil(rng.exponential(mean * MONTH * np.exp(-effect * marker)))
    surgery = pd.Timestamp("2010-01-01") + pd.to_timedelta(entry, "D")
    return pd.DataFrame(
        {
            "patient_id": [f"P{i:04d}" for i in range(n)],
            "marker": marker.round(4),
            "status": (due <= followed).astype(int),
            "months": np.minimum(due, followed) / MONTH,
            "surgery": surgery,
            "relapsed": (surgery + pd.to_timedelta(np.minimum(due, 1e4), "D")).where(
                due <= followed
            ),
            "last_seen": surgery + pd.to_timedelta(followed, "D"),
        }
    )


def as_times(frame):
    return frame.drop(columns=["surgery", "relapsed", "last_seen"])


def as_dates(frame):
    return frame.drop(columns="months")


def problem(*tables, **options):
    """The one message that refuses these tables."""
    try:
        load(*tables, **options)
    except InputError as error:
        (said,) = error.messages
        return said
    raise AssertionError("nothing was refused")
