"""Time and memory of reading clean CSV files, beside pandas.read_csv.

    python -m benchmarks.reading            # 1, 3 and 10 times `stroke` and `lung`
    python -m benchmarks.reading --large    # 1,000,000 x 100 and 2,000 x 50,000, generated

"Read" is the file to typed columns, which is what pandas does too. "Cohort" also finds the ids,
defines the outcome, screens the columns and builds the frame; "checks" come on top of that.
Times are CPU seconds on one thread, the best of several tries. Memory is the growth of a fresh
process's peak while it loads the cohort. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchmarks.support import ONE_THREAD, ROOT, SHARED
from prognofuse.cohort import check_cohort, load_cohort
from prognofuse.settings import CohortSpec
from prognofuse.tables import read_ids, read_tables
from prognofuse.tables.values.infer import infer_column

MOST_TIMES_PANDAS = 3
MOST_GROWTH = 13  # For ten times the cells. Linear is 10.


def joined(name: str) -> pd.DataFrame:
    files = sorted((SHARED / "cohorts" / name).glob("*.csv"))
    return pd.concat([pd.read_csv(file, index_col="patient_id") for file in files], axis=1)


def taller(frame: pd.DataFrame, times: int) -> pd.DataFrame:
    """More patients, with each column shuffled so that they are no copies."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({c: rng.permutation(np.tile(frame[c], times)) for c in frame})


def wider(frame: pd.DataFrame, times: int) -> pd.DataFrame:
    copies = [frame.select_dtypes("float").add_suffix(f"_{i}") for i in range(1, times)]
    return pd.concat([frame, *copies], axis=1)


def generated(n_rows: int, n_columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(50, 10, (n_rows, n_columns)).round(2)
    frame = pd.DataFrame(values).add_prefix("x")
    return pd.concat([frame, pd.Series(np.arange(n_rows) % 2, name="outcome")], axis=1)


def read_typed(path: Path) -> None:
    (table,) = read_tables(path)
    read_ids(table.cells("patient_id"))
    for header in table.columns[1:]:
        infer_column(table.cells(header))


def cpu_seconds(tries: int, function, *arguments) -> float:
    times = []
    for _ in range(tries):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def measure(path: Path, tries: int) -> dict[str, float]:
    """Runs in a process of its own."""
    spec, process, done = CohortSpec(files=[path], outcome="outcome"), psutil.Process(), []
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done:
            sizes.append(process.memory_info().rss)
            time.sleep(0.002)

    threading.Thread(target=watch).start()
    done.append(load_cohort(spec))
    return {
        "memory": (max(sizes) - sizes[0]) / 1e6,
        "checks": cpu_seconds(1, check_cohort, done[0]),
        "pandas": cpu_seconds(tries, pd.read_csv, path),
        "read": cpu_seconds(tries, read_typed, path),
        "cohort": cpu_seconds(tries, load_cohort, spec),
    }


def run(label: str, frame: pd.DataFrame, tries: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table = pa.Table.from_pandas(frame, preserve_index=False)
        table = table.add_column(0, "patient_id", [[f"P{i:07d}" for i in range(len(frame))]])
        arrow_csv.write_csv(table, path, arrow_csv.WriteOptions(quoting_style="none"))
        command = [sys.executable, "-m", "benchmarks.reading", "--measure", str(path), str(tries)]
        got = json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | ONE_THREAD))
        size = path.stat().st_size / 1e6
    print(
        f"| {label} | {len(frame):,} x {frame.shape[1]:,} | {size:,.0f} | {got['pandas']:.2f} "
        f"| {got['read']:.2f} ({got['read'] / got['pandas']:.1f}x) "
        f"| {got['cohort']:.2f} ({got['cohort'] / got['pandas']:.1f}x) "
        f"| {got['checks']:.2f} | {got['memory']:,.0f} |",
        flush=True,
    )
    return got


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--large", action="store_true", help="tables of 100 million cells")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(Path(options.measure[0]), int(options.measure[1]))))
        return

    print("| Table | Size | File, MB | pandas, s | Read, s | Cohort, s | Checks, s | Memory, MB |")
    print("| --- " * 8 + "|")
    results, missed = {}, []
    if options.large:
        for label, shape in (("tall", (1_000_000, 100)), ("wide", (2_000, 50_000))):
            results[label] = run(label, generated(*shape), tries=1)
    else:
        for name, grow in (("stroke", taller), ("lung", taller), ("lung", wider)):
            frame = joined(name)
            labels = [f"{name}, {times} x {grow.__name__}" for times in (1, 3, 10)]
            for label, times in zip(labels, (1, 3, 10), strict=True):
                results[label] = run(label, grow(frame, times), tries=5)
            for quantity in ("read", "cohort", "memory"):
                growth = results[labels[-1]][quantity] / results[labels[0]][quantity]
                missed += [f"{labels[-1]}: {quantity} grew {growth:.0f}x"] * (growth > MOST_GROWTH)
    for label, got in results.items():
        if got["read"] > MOST_TIMES_PANDAS * got["pandas"]:
            missed.append(f"{label}: over {MOST_TIMES_PANDAS} times pandas")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
