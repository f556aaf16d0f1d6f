"""The survival forest against ranger and scikit-survival: `python -m benchmarks.survival.forest`.

All grow the same number of trees on bootstrap samples, try the square root of the columns at a
node, and keep about ten distinct patients in a leaf.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.survival.accuracy import ask_peer, peer_arguments
from benchmarks.survival.simulated import DESIGNS, draw, interacting, linear
from prognofuse.learn.forest import SurvivalForest

SIZES = ((600, 20, 100), (300, 1000, 100), (9000, 20, 10))  # Patients, columns and trees.
N_NEW, LEAST_RATIO = 3000, 30
# ranger's leaf size counts repeated draws: 16 of them are about 10 patients.
RANGER = """
given <- commandArgs(TRUE)
known <- read.csv(given[1]); new <- read.csv(given[2])
X <- as.matrix(known[-(1:2)]); y <- survival::Surv(known$time, known$status)
grow <- function(trees) ranger::ranger(x = X, y = y, num.trees = trees, min.bucket = 16,
  mtry = floor(sqrt(ncol(X))), num.threads = 1, oob.error = FALSE, verbose = FALSE, seed = 1)
invisible(grow(1))
seconds <- sum(system.time(model <- grow(as.integer(given[3])))[1:2])
cat(seconds, rowSums(predict(model, as.matrix(new[-(1:2)]), num.threads = 1)$chf))
"""


def harrell_c(table: pd.DataFrame, scores: np.ndarray) -> float:
    ended, event = table["time"].to_numpy(), table["status"].to_numpy() == 1
    comparable = ended[event, None] < ended
    return 0.5 + 0.5 * np.sign(scores[event, None] - scores)[comparable].mean()


def cohort(n_rows: int, n_columns: int, seed: int) -> pd.DataFrame:
    """Time, status, then columns with main effects and interactions."""
    design = DESIGNS["proportional"]._replace(
        n=n_rows, n_genes=n_columns - 12, early=lambda x: linear(x) + interacting(x) / 2
    )
    tables = draw(design, seed)
    return pd.concat([tables[name] for name in ("outcome", "clinical", "genes")], axis=1)


def ours(known: pd.DataFrame, new: pd.DataFrame, n_trees: int) -> np.ndarray:
    """The median seconds of five fits, then the scores."""
    model, seconds = SurvivalForest(n_trees, min_samples_leaf=10, random_state=0), []
    X, y = known.iloc[:, 2:].to_numpy(), known[["time", "status"]]
    for _ in range(5):
        start = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - start)
    return np.append(np.median(seconds), model.predict(new.iloc[:, 2:].to_numpy()))


def compare(size: tuple[int, int, int], seed: int, options: argparse.Namespace) -> pd.DataFrame:
    n_rows, n_columns, n_trees = size
    everyone = cohort(n_rows + N_NEW, n_columns, seed)
    known, new = everyone[:n_rows].copy(), everyone[n_rows:]
    if options.steps:
        steps = np.quantile(known["time"], np.linspace(0, 1, options.steps + 1)[1:])
        known["time"] = steps[np.searchsorted(steps, known["time"])]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("known.csv", "new.csv", "grow.R")]
        known.to_csv(paths[0], index=False, float_format="%.7g")
        new.to_csv(paths[1], index=False, float_format="%.7g")
        paths[2].write_text(RANGER)
        command = [options.rscript, paths[2], *paths[:2], str(n_trees)]
        said = {
            "ranger": subprocess.check_output(command, text=True),
            "scikit-survival": ask_peer(options.python, "forest_peer", *paths[:2], n_trees),
        }
    found = {"ours": ours(known, new, n_trees)}
    found |= {peer: np.array(text.split(), dtype=float) for peer, text in said.items()}
    return pd.DataFrame({who: (x[0], harrell_c(new, x[1:])) for who, x in found.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1, help="of each size")
    parser.add_argument("--steps", type=int, help="round the times up to this many quantiles")
    peer_arguments(parser)
    options, missed = parser.parse_args(), []
    print("| Data | Trees | Seconds: ours, ranger, scikit-survival | Ratio | C, in that order |")
    print("| --- " * 5 + "|")
    for size in SIZES:
        found = sum(compare(size, seed, options) for seed in range(options.cohorts))
        seconds, concordance = found.to_numpy() / options.cohorts
        ratio, name = seconds[1:].min() / seconds[0], "{:,} x {:,}".format(*size)
        times, areas = (", ".join(f"{x:.3f}" for x in row) for row in (seconds, concordance))
        print(f"| {name} | {size[2]} | {times} | {ratio:.0f} | {areas} |", flush=True)
        if ratio < LEAST_RATIO or concordance[0] < concordance[1:].max():
            missed.append(name)
    if missed:
        raise SystemExit(f"Under {LEAST_RATIO} times as fast, or a lower C: {'; '.join(missed)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
