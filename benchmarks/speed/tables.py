"""Generated tables. Each is written once, and kept in the cache."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

from benchmarks.support import CACHE

Maker = Callable[..., pd.DataFrame]


def _with_outcome(columns: dict, log_odds: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    ids = [f"P{i:07d}" for i in range(len(log_odds))]
    events = (rng.random(len(log_odds)) < expit(log_odds)).astype(int)
    return pd.DataFrame({"patient_id": ids, **columns, "outcome": events})


def tall(rng: np.random.Generator, n_rows: int) -> pd.DataFrame:
    """Thirty correlated measurements, with a bend and an interaction among their effects."""
    X = rng.normal(size=(n_rows, 30)) + 0.5 * rng.normal(size=(n_rows, 1))
    log_odds = X[:, :6] @ [0.6, -0.5, 0.4, 0.3, -0.2, 0.1] - 1.2
    log_odds += 0.3 * X[:, 0] * X[:, 6] + 0.15 * X[:, 7] ** 2
    return _with_outcome({f"x{j}": X[:, j].round(4) for j in range(30)}, log_odds, rng)


def wide(rng: np.random.Generator, n_rows: int, n_columns: int) -> pd.DataFrame:
    """Features that share twelve factors, two of which bear on the outcome."""
    factors = rng.normal(size=(n_rows, 12))
    X = factors @ rng.normal(scale=0.25, size=(12, n_columns))
    X += rng.normal(size=X.shape)
    log_odds = 0.8 * factors[:, 0] - 0.6 * factors[:, 1] + 0.5 * X[:, 0] - 0.5
    return _with_outcome({f"g{j}": X[:, j].round(4) for j in range(n_columns)}, log_odds, rng)


def categories(rng: np.random.Generator, n_rows: int) -> pd.DataFrame:
    """Two columns of 900 categories and ten measurements, at 200 sites that differ in nothing."""
    X = rng.normal(size=(n_rows, 10))
    diagnosis, procedure = rng.integers(900, size=(2, n_rows))
    log_odds = X[:, :4] @ [0.7, -0.5, 0.4, 0.2] + rng.normal(scale=0.5, size=900)[diagnosis] - 0.8
    columns = {f"x{j}": X[:, j].round(3) for j in range(10)}
    columns["diagnosis"] = [f"D{code}" for code in diagnosis]
    columns["procedure"] = [f"T{code}" for code in procedure]
    columns["site"] = [f"H{code}" for code in rng.integers(200, size=n_rows)]
    return _with_outcome(columns, log_odds, rng)


def hospital(
    rng: np.random.Generator, n_rows: int, n_features: int, percent_empty: int
) -> pd.DataFrame:
    """Twelve clinical columns and a scan's features, from four sites, with each kind of outcome.

    The effects are the same at every seed, so one table is new patients for another's model.
    Everyone with a `metastasis` relapses, which separates a logistic regression.
    """
    factors, site = rng.normal(size=(n_rows, 8)), rng.integers(4, size=n_rows)
    noise = rng.normal(size=(n_rows, 12))
    z = 0.5 * factors[:, np.arange(12) % 8] + 0.85 * noise
    clinical = pd.DataFrame(
        {
            "age": (62 + 9 * z[:, 0]).round(),
            "sex": np.where(z[:, 1] > 0, "male", "female"),
            "stage": np.array(["I", "II", "III"])[np.digitize(z[:, 2], [-0.4, 0.6])],
            "histology": np.array(["腺癌", "鳞癌", "其他"])[np.digitize(z[:, 3], [0, 0.9])],
            "smoker": np.where(z[:, 4] > 0.4, "yes", "no"),
            "bmi": (24 + 3 * z[:, 5]).round(1),
            **{f"marker{j}": np.exp(1 + 0.6 * z[:, 6 + j]).round(2) for j in range(6)},
        }
    )
    is_empty = rng.random(clinical.shape) < percent_empty / 100
    is_empty[:, :2] = False
    scan = 0.7 * factors[:, np.arange(n_features) % 8] + rng.normal(size=(n_rows, n_features))
    scan = scan * (1 + 0.1 * site[:, None]) + 0.3 * site[:, None]

    risk = 0.5 * z[:, 0] + 0.5 * z[:, 2] + 0.4 * z[:, 6] + 0.6 * factors[:, 7]
    severity = risk + rng.logistic(size=n_rows)
    relapse = severity > 0.7
    # Until censoring, the event, and a competing event.
    times = rng.exponential([np.full(n_rows, 70), 60 * np.exp(-risk), 130 * np.exp(-z[:, 0] / 2)])
    others = {
        "metastasis": np.where(relapse & (rng.random(n_rows) < 0.2), "yes", "no"),
        "site": np.array(list("ABCD"))[site],
        "relapse": relapse.astype(int),
        "grade": np.array(["low", "medium", "high"])[np.digitize(severity, [-0.7, 0.9])],
        "months": times.min(axis=0).round(1) + 0.1,
        "event": (times.argmin(axis=0) == 1).astype(int),
        "status": times.argmin(axis=0),
    }
    ids = pd.DataFrame({"patient_id": [f"P{i}" for i in rng.choice(10**8, n_rows, replace=False)]})
    features = pd.DataFrame(scan.round(4)).add_prefix("f")
    return pd.concat([ids, clinical.mask(is_empty), features, pd.DataFrame(others)], axis=1)


def table(make: Maker, *sizes: int, seed: int = 0) -> Path:
    """The CSV file of `make` at these sizes."""
    path = CACHE / "tables" / f"{make.__name__}_{'x'.join(map(str, sizes))}_{seed}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        frame = make(np.random.default_rng(seed), *sizes)
        unfinished = path.with_suffix(".part")
        options = csv.WriteOptions(quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), unfinished, options)
        unfinished.replace(path)
    return path
