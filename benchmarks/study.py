"""Wall time and memory of whole commands, as a user meets them. Needs two idle cores.

    python -m benchmarks.study [CASE ...]

Cases: help, demo, stroke, workers, recipes. Each time is also given as a ratio to a
yardstick from the same run, so that machines can be compared. Exits with 1 if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.support import SHARED
from prognofuse.recipes import RECIPES

PROGNOFUSE = [sys.executable, "-c", "from prognofuse.cli.main import main; main()"]
BARE_HELP = [sys.executable, "-c", "import typer; typer.run(lambda name: None)", "--help"]
# What a user might do instead: cross-validate a 500-tree forest on two cores.
PLAIN_FOREST = """
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
X, y = load_breast_cancer(return_X_y=True)
cross_val_score(RandomForestClassifier(500, random_state=0), X, y, cv=folds, n_jobs=2)
"""


def measure(command: list, environment: dict | None = None) -> tuple[float, float]:
    """Seconds, and the peak resident gigabytes of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2 if time.perf_counter() - start > 2 else 0.01)
    if process.returncode:
        sys.exit(f"Failed: {command[3:]}")
    return time.perf_counter() - start, peak / 1e9


def cohort(name: str) -> list[Path]:
    return sorted((SHARED / "cohorts" / name).glob("*.csv")) or sys.exit(f"Needs {SHARED}.")


class Benchmark:
    def __init__(self, folder: Path) -> None:
        self.folder, self.missed, self.yardstick = folder, False, 0.0

    def run(self, label: str, *words, seconds=None, gigabytes=None, environment=None) -> float:
        self.yardstick = self.yardstick or measure([sys.executable, "-c", PLAIN_FOREST])[0]
        command = [*PROGNOFUSE, *words, "--out", self.folder / label]
        took, peak = measure(command, environment)
        self.say(
            label, f"{took:.1f} s, {took / self.yardstick:.2f} x a plain forest", took, seconds
        )
        self.say(label, f"{peak:.2f} GB", peak, gigabytes)
        return took

    def say(self, label: str, text: str, value: float, limit: float | None) -> None:
        missed = limit is not None and value > limit
        self.missed |= missed
        verdict = (
            "" if limit is None else f"  ({'MISSED' if missed else 'met'}: at most {limit:.3g})"
        )
        print(f"{label:<14}{text}{verdict}", flush=True)

    def help(self) -> None:
        ours, bare = (
            statistics.median(measure(command)[0] for _ in range(7))
            for command in ([*PROGNOFUSE, "--help"], BARE_HELP)
        )
        self.say("help", f"{ours:.2f} s, {ours / bare:.2f} x a bare Typer program", ours, 0.5)

    def demo(self) -> None:
        first_use = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / "kernels")}
        self.run("demo-first", "demo", "--jobs", 2, seconds=60, environment=first_use)
        self.run("demo-again", "demo", "--jobs", 2, seconds=60, environment=first_use)

    def stroke(self) -> None:
        options = ["--outcome", "outcome", "--site", "site", "--exclude", "country", "--jobs", 2]
        self.run("stroke", "run", *cohort("stroke"), *options, seconds=600, gigabytes=2)

    def workers(self) -> None:
        words = ["run", *cohort("heart_attack"), "--outcome", "outcome", "--models", "pso-rf"]
        one, two = (self.run(f"workers-{jobs}", *words, "--jobs", jobs) for jobs in (1, 2))
        self.say("workers", f"{one / two:.2f} x as fast; time ratio", two / one, 1 / 1.7)
        first, second = (self.folder / f"workers-{jobs}" / "predictions.csv" for jobs in (1, 2))
        if first.read_bytes() != second.read_bytes():
            sys.exit("One worker and two gave different predictions.")

    def recipes(self) -> None:
        words = ["demo", "--models", ",".join(RECIPES), "--jobs", 2]
        self.run("recipes", *words, seconds=900, gigabytes=4)


def main() -> None:
    cases = ["help", "demo", "stroke", "workers", "recipes"]
    if not set(sys.argv[1:]) <= set(cases):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder))
        for case in sys.argv[1:] or cases:
            getattr(benchmark, case)()
    sys.exit(benchmark.missed)


if __name__ == "__main__":
    main()
