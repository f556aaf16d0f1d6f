"""Generated tables with a yes/no outcome. Each is written once, and kept in the cache."""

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
