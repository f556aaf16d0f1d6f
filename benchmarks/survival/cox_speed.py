"""One Cox fit against R's `coxph`, on one thread: `python -m benchmarks.survival.cox_speed`.

Both sides maximise the same ridge likelihood with Efron's ties, and must agree. R is timed as
users call it, and as its bare fitting routine where that applies (without a penalty).
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.support import ONE_THREAD
from prognofuse.learn.ridge import principal_axes
from prognofuse.measure.survival.cox import CoxProblem, RiskSets

TARGET = 2
# Patients, columns, penalty, and the repeats over which a time is averaged.
CASES = [(600, 20, 0, 40), (300, 1000, 300, 1), (9000, 20, 0, 5)]

_R = """
library(survival)
given <- commandArgs(TRUE)
table <- as.matrix(read.table(given[1]))
penalty <- as.numeric(given[2]); repeats <- as.integer(given[3])
y <- Surv(table[, 1], table[, 2]); X <- table[, -(1:2)]
seconds <- function(fit) {
  if (repeats > 1) fit()
  sum(system.time(for (i in seq_len(repeats)) fit())[1:2]) / repeats
}
formula <- if (penalty > 0) y ~ ridge(X, theta = penalty, scale = FALSE) else y ~ X
whole <- seconds(function() found <<- coxph(formula, ties = "efron"))
bare <- if (penalty > 0) 0 else seconds(function() coxph.fit(
  X, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE))
cat("[", paste(sprintf("%.12g", c(whole, bare, coef(found))), collapse = ","), "]")
"""


def fit(X: np.ndarray, months: np.ndarray, event: np.ndarray, penalty: float) -> np.ndarray:
    sets = [RiskSets(months, event)]
    if X.shape[1] <= len(X):
        return CoxProblem(X, sets).solve(penalty).coefficients
    scores, axes = principal_axes(X)
    return axes @ CoxProblem(scores, sets).solve(penalty).coefficients


def compare(n: int, p: int, penalty: float, repeats: int, rscript: str) -> list[float]:
    """CPU seconds of our fit, of `coxph`, and of `coxph.fit` (0 where it does not apply)."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    ended, followed = (
        rng.exponential(40 * np.exp(-0.3 * X[:, :5].sum(axis=1))),
        rng.uniform(0, 99, n),
    )
    months, event = np.ceil(np.minimum(ended, followed)), ended <= followed

    ours, start = fit(X, months, event, penalty), time.process_time()
    for _ in range(repeats):
        fit(X, months, event, penalty)
    seconds = (time.process_time() - start) / repeats

    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "table.txt"), Path(folder, "fit.R")
        np.savetxt(table, np.column_stack([months, event, X]))
        script.write_text(_R)
        command = [rscript, script, table, str(penalty), str(repeats)]
        printed = subprocess.check_output(command, env=os.environ | ONE_THREAD)
    whole, bare, *theirs = json.loads(printed)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    return [seconds, whole, bare]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    rscript, ratios = parser.parse_args().rscript, []
    print("| Patients x columns | Ours (ms) | `coxph` (ms) | Ratio | Ratio to `coxph.fit` |")
    print("| --- " * 5 + "|")
    for n, p, penalty, repeats in CASES:
        ours, whole, bare = compare(n, p, penalty, repeats, rscript)
        ratios.append(whole / ours)
        times = f"{1000 * ours:,.1f} | {1000 * whole:,.1f} | {ratios[-1]:.1f}"
        print(f"| {n:,} x {p:,} | {times} | {f'{bare / ours:.1f}' if bare else '-'} |", flush=True)
    if min(ratios) < TARGET:
        raise SystemExit(f"The least ratio is under {TARGET}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
