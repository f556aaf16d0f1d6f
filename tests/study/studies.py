"""Small studies for the tests, and jobs that other processes can import."""

from pathlib import Path

import numpy as np
import pandas as pd

from prognofuse import run_study
from prognofuse.settings import Settings
from prognofuse.study import run

# A fixed penalty makes a fit take milliseconds.
QUICK = {
    "outcome": "relapse",
    "models": ["logistic"],
    "folds": 3,
    "repeats": 1,
    "parameters": {"logistic": {"penalty": 1.0}},
}


def patients(n=90, seed=0, **columns):
    rng = np.random.default_rng(seed)
    dose, volume = rng.normal(size=(2, n))
    table = {
        "patient_id": [f"P{i:04d}" for i in range(n)],
        "dose": dose.round(5),
        "volume": volume.round(5),
        "relapse": (dose + rng.logistic(size=n) > 0.5).astype(int),
    }
    return pd.DataFrame(table | columns)


def quick(data, **changes):
    return run_study(data, **{"jobs": 1, "progress": False} | QUICK | changes)


def settings(**changes):
    return Settings.parse({"outcome": "relapse"} | changes)


def skip_drawing(results, folder, language):
    """Stands in for `write_report`, which takes seconds."""
    (folder / "report.html").write_text(f"{language} {results.format}")


def run_undrawn(table, out, changes):
    run.write_report = skip_drawing
    quick(table, out=out, **changes)


def stored_fits(out):
    return sorted(Path(out).glob(".prognofuse/fits/[!.]*"))
