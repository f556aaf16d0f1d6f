"""Cohorts with follow-up as raw tables, with their folds and the times that are scored.

The peers import this in their own environment, so it uses nothing of Prognofuse.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.support import CACHE, SHARED
from benchmarks.survival.simulated import DESIGNS, draw

FOLDER, PACKAGED_FOLDER = SHARED / "survival", CACHE / "survival" / "cohorts"
PACKAGED = ("actg320", "colon", "gbsg2", "gse7390", "ncctg_lung", "nwtco", "rotterdam", "whas500")


@dataclass(frozen=True)
class Cohort:
    frame: pd.DataFrame
    time: np.ndarray
    status: np.ndarray
    views: dict[str, list[str]]

    @property
    def y(self) -> np.ndarray:
        """scikit-survival's outcome, in which a competing event is censoring."""
        return np.rec.fromarrays([self.status == 1, self.time], names="status,time").view(
            np.ndarray
        )

    @property
    def grid(self) -> np.ndarray:
        return np.linspace(*np.quantile(self.time, [0.25, 0.75]), 20)

    def folds(self, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        folds = StratifiedKFold(5, shuffle=True, random_state=seed)
        return list(folds.split(self.frame, self.status))


def public_names() -> list[str]:
    return sorted(path.name for path in FOLDER.iterdir() if path.is_dir())


def load(name: str, seed: int = 0) -> Cohort:
    """A public, packaged or simulated cohort. Each seed simulates new patients."""
    if name in DESIGNS:
        return from_tables(draw(DESIGNS[name], seed))
    paths = sorted(((PACKAGED_FOLDER if name in PACKAGED else FOLDER) / name).glob("*.csv"))
    return from_tables({path.stem: pd.read_csv(path, index_col="patient_id") for path in paths})


def from_tables(tables: dict[str, pd.DataFrame]) -> Cohort:
    outcome = tables.pop("outcome")
    return Cohort(
        frame=pd.concat(tables.values(), axis=1).loc[outcome.index].reset_index(drop=True).copy(),
        time=outcome["time"].to_numpy(dtype=float),
        status=outcome["status"].to_numpy(),
        views={view: list(table) for view, table in tables.items()},
    )
