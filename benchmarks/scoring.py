"""How fast a saved `auto` model scores many patients, and one. Needs two idle cores.

    python -m benchmarks.scoring [COHORT ...] [--patients N] [--requests N] [--parquet]

The peer is what a user might build instead: a pickled scikit-learn forest of 300 trees behind
pandas, or behind a bare FastAPI endpoint that explains nothing. Every target is a ratio
within the run: to the peer's time on the clock, or to our own memory for a quarter of the patients.
Exits with 1 if one is missed.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv, parquet
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.models.cohorts import Data, load
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost
from benchmarks.support import ONE_THREAD
from prognofuse import make_model

COHORTS = ["stroke", "hypothyroidism", "lung"]
TIMES_AS_FAST = {"lung": 2}  # Than the peer. Everything else must match it.
MOST_GROWTH = 1.25  # Of peak memory, with four times the patients.
PEER_TABLE = """
import pickle, sys, pandas as pd
model = pickle.load(open("peer.pickle", "rb"))
read = pd.read_csv if sys.argv[1].endswith(".csv") else pd.read_parquet
new = read(sys.argv[1]).set_index("patient_id")
pd.DataFrame(model.predict_proba(new), index=new.index).to_csv("peer.csv")
"""
PEER_SERVER = """
import pickle, socket, fastapi, pandas as pd, uvicorn
model, app = pickle.load(open("peer.pickle", "rb")), fastapi.FastAPI()
@app.post("/api/predict")
def predict(body: dict):
    return model.predict_proba(pd.DataFrame([body["values"]])).tolist()
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""


def save_models(data: Data, folder: Path) -> None:
    model = make_model("auto", views=data.views, random_state=0)
    model.fit(data.frame, data.y, data.groups).save(folder / "model.prognofuse")
    prepare = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    leaf = max(3, int(0.3 * len(data.y) ** 0.5))  # As in auto's own forest.
    forest = RandomForestClassifier(300, min_samples_leaf=leaf, random_state=0)
    peer = make_pipeline(prepare, forest).fit(data.frame, data.y)
    (folder / "peer.pickle").write_bytes(pickle.dumps(peer))


def write_patients(frame: pd.DataFrame, n: int, path: Path) -> None:
    """The cohort's rows, drawn again and again under new ids."""
    rows = np.random.default_rng(0).integers(len(frame), size=n)
    table = pa.Table.from_pandas(frame, preserve_index=False).take(rows)
    table = table.add_column(0, "patient_id", [[f"P{i}" for i in range(n)]])
    if path.suffix == ".csv":
        csv.write_csv(table, path)
    else:  # Real rows do not repeat, so these must not pack well for it.
        parquet.write_table(table, path, use_dictionary=False, compression="none")


def time_answers(command: list[str], folder: Path, patients: list[dict]) -> tuple[float, float]:
    """The median wall seconds of an answer over loopback, and the server's mean CPU seconds."""
    environment, seconds = os.environ | ONE_THREAD, []
    with psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().decode().split()[-1]
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.post("api/predict", json={"values": patients[0]}).raise_for_status()
                before = sum(server.cpu_times()[:2])
                for values in patients:
                    start = time.perf_counter()
                    client.post("api/predict", json={"values": values}).raise_for_status()
                    seconds.append(time.perf_counter() - start)
            return float(np.median(seconds)), (sum(server.cpu_times()[:2]) - before) / len(patients)
        finally:
            server.terminate()


def judge(label: str, figures: str, target: str, met: bool) -> bool:
    print(f"  {label:<18}{figures}; target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def judge_time(label: str, ours: Sequence[float], peer: Sequence[float], least: float) -> bool:
    """Each begins with its seconds on the clock and of CPU."""
    scale, unit = (1, "s") if peer[0] >= 1 else (1000, "ms")
    times = [f"{scale * each[0]:.1f} {unit} (CPU {scale * each[1]:.1f})" for each in (ours, peer)]
    figures = f"{times[0]}, peer {times[1]}: {peer[0] / ours[0]:.2f}x as fast"
    return judge(label, figures, f"{least}x", peer[0] >= least * ours[0])


def measure_tables(name: str, data: Data, n_patients: int, table: Path) -> bool:
    folder = table.parent

    def predict(out: str, **looks: float) -> Cost:
        command = [*PROGNOFUSE, "predict", "model.prognofuse", table.name, "--out", out]
        return cost(command, folder=folder, **looks)

    def peak(n: int) -> float:
        """In gigabytes. It may be brief, so this run is watched too closely to be timed."""
        write_patients(data.frame, n, table)
        return predict(f"{n}.csv", every=0.01).gigabytes

    quarter, whole, ours = peak(n_patients // 4), peak(n_patients), predict("timed.csv")
    peer = cost([sys.executable, "-c", PEER_TABLE, table.name], folder=folder)
    print(
        f"{name}: {data.frame.shape[1]:,} inputs, a table of {table.stat().st_size / 1e6:,.0f} MB"
    )
    is_fast = judge_time(f"{n_patients:,} patients", ours, peer, TIMES_AS_FAST.get(name, 1))
    small, large, peers = (f"{1000 * each:,.0f} MB" for each in (quarter, whole, peer.gigabytes))
    growth = whole / quarter
    figures = f"{large}, peer {peers}: {growth:.2f}x the {small} of a quarter as many"
    return judge("peak memory", figures, f"{MOST_GROWTH}x", growth <= MOST_GROWTH) and is_fast


def measure_answers(data: Data, n_requests: int, folder: Path) -> bool:
    sample = data.frame.sample(n_requests, replace=True, random_state=0).astype(object)
    patients = sample.where(sample.notna(), None).to_dict("records")
    serve = [*PROGNOFUSE, "serve", "model.prognofuse", "--port", "0"]
    servers = (serve, [sys.executable, "-c", PEER_SERVER])
    ours, peer = (time_answers(each, folder, patients) for each in servers)
    return judge_time("one patient", ours, peer, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=COHORTS)
    parser.add_argument("--patients", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--parquet", action="store_true", help="instead of CSV; it is held whole")
    options, met = parser.parse_args(), []
    for name in options.cohorts:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "new.parquet" if options.parquet else "new.csv")
            save_models(data := load(name), table.parent)
            met.append(measure_tables(name, data, options.patients, table))
            met.append(measure_answers(data, options.requests, table.parent))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
