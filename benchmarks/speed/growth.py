"""How a default study's time and memory grow, from 100,000 patients to 1,000,000.

    python -m benchmarks.speed.growth [--seed N]

The tables have 30 columns, and the studies use one job. Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.tables import table, tall
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost

SIZES = 100_000, 1_000_000
MOST_TIMES, MOST_GIGABYTES = 12, 4


def study(path: Path) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--outcome", "outcome", "--jobs", 1, "--out", Path(folder, "study")]
        return cost([*PROGNOFUSE, "run", path, *options])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the generated tables")
    seed = parser.parse_args().seed
    study(table(tall, 200, seed=seed))  # Compile the kernels.
    small, large = costs = [study(table(tall, n_rows, seed=seed)) for n_rows in SIZES]
    for n_rows, spent in zip(SIZES, costs, strict=True):
        print(f"{n_rows:>9,} patients: {spent.cpu_seconds:.0f} CPU s, {spent.gigabytes:.2f} GB")
    times = large.cpu_seconds / small.cpu_seconds
    missed = times > MOST_TIMES or large.gigabytes > MOST_GIGABYTES
    verdict = "MISSED" if missed else "met"
    print(f"{times:.1f} times as long ({verdict}: {MOST_TIMES} times and {MOST_GIGABYTES} GB)")
    sys.exit(missed)


if __name__ == "__main__":
    main()
