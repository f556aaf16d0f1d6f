"""Time and memory of a default study as patients grow, from a CSV file to the report.

    python -m benchmarks.survival.whole_study [PATIENTS ...]

Memory is the peak of the command and its two workers together. Exits with 1 above the limit.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.speed.timing import PROGNOFUSE, cost
from benchmarks.survival.forest import cohort

SIZES, N_COLUMNS, MOST_GIGABYTES = (20_000, 200_000), 30, 2


def main() -> None:
    print("| Patients | Seconds | CPU seconds | Peak GB |\n" + "| --- " * 4 + "|")
    peaks = []
    for n_rows in map(int, sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "patients.csv")
            cohort(n_rows, N_COLUMNS, seed=0).round(4).to_csv(table, index_label="patient_id")
            options = ["--outcome", "status", "--time", "time", "--jobs", 2]
            command = [*PROGNOFUSE, "run", table, *options, "--out", f"{folder}/out"]
            seconds, cpu_seconds, peak = cost(command)
        print(f"| {n_rows:,} | {seconds:.0f} | {cpu_seconds:.0f} | {peak:.2f} |")
        peaks.append(peak)
    if max(peaks) > MOST_GIGABYTES:
        raise SystemExit(f"A study took more than {MOST_GIGABYTES} GB.")


if __name__ == "__main__":
    main()
