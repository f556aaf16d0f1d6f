"""The public cohorts as raw tables, their folds, and enlarged or diluted copies.

Peers import this in their own environments, so it uses nothing of Prognofuse.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from benchmarks.support import SHARED

NOISE_COLUMNS = 1000
NOISES = ("noise", "correlated_noise")


@dataclass(frozen=True)
class Data:
    frame: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None
    views: dict[str, list[str]]

    def folds(self, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        splitter = StratifiedKFold if self.groups is None else StratifiedGroupKFold
        folds = splitter(5, shuffle=True, random_state=seed)
        return list(folds.split(self.frame, self.y, self.groups))


def load(name: str) -> Data:
    """Load `cohort`, or a copy of it: one of the `CHANGES` after a plus, as in `lung+noise`."""
    cohort, _, change = name.partition("+")
    tables = {
        path.stem: pd.read_csv(path, index_col="patient_id")
        for path in sorted((SHARED / "cohorts" / cohort).glob("*.csv"))
    }
    outcome = tables.pop("outcome")
    data = Data(
        frame=pd.concat(tables.values(), axis=1).loc[outcome.index].reset_index(drop=True),
        y=np.unique(outcome["outcome"], return_inverse=True)[1],
        groups=outcome["group"].to_numpy() if "group" in outcome else None,
        views={view: list(table) for view, table in tables.items()},
    )
    return CHANGES[change](data, np.random.default_rng(0)) if change else data


def add_noise_view(data: Data, rng: np.random.Generator, n_factors: int = 0) -> Data:
    """With `n_factors`, the columns are correlated, as those of a scan that tells nothing are."""
    values = rng.normal(size=(len(data.y), NOISE_COLUMNS))
    factors = rng.normal(size=(len(data.y), n_factors))
    values += factors @ rng.normal(size=(n_factors, NOISE_COLUMNS))
    noise = pd.DataFrame(values).add_prefix("noise_")
    return replace(
        data,
        frame=pd.concat([data.frame, noise], axis=1),
        views={**data.views, "noise": list(noise)},
    )


def jitter(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    numbers = frame.select_dtypes("number")
    moved = numbers + 0.3 * numbers.std().to_numpy() * rng.normal(size=numbers.shape)
    return pd.concat([moved, frame.drop(columns=numbers.columns)], axis=1)[frame.columns]


def tenfold_patients(data: Data, rng: np.random.Generator) -> Data:
    """Ten jittered copies of each row. Good for timing only: copies straddle the folds."""
    copies = [data.frame, *(jitter(data.frame, rng) for _ in range(9))]
    groups = None if data.groups is None else np.tile(data.groups, 10)
    return Data(pd.concat(copies, ignore_index=True), np.tile(data.y, 10), groups, data.views)


def tenfold_features(data: Data, rng: np.random.Generator) -> Data:
    """Ten jittered copies of each column."""
    copies = [jitter(data.frame, rng).add_suffix(f"_{copy}") for copy in range(10)]
    views = {
        view: [f"{column}_{copy}" for column in columns for copy in range(10)]
        for view, columns in data.views.items()
    }
    return replace(data, frame=pd.concat(copies, axis=1), views=views)


CHANGES = {
    "noise": add_noise_view,
    "correlated_noise": partial(add_noise_view, n_factors=10),
    "patients": tenfold_patients,
    "features": tenfold_features,
}
