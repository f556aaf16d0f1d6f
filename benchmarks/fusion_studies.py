"""Wall time of whole studies with the fusion recipes, on two cores. Needs a quiet machine."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support import SHARED

LIMIT_SECONDS = 300
TIMED = [("h-mcf", "hypothyroidism"), ("mvmkl", "dlbcl")]
COMPARED = [
    *TIMED,
    ("h-mcf", "rectal_toxicity"),
    ("etdtb-s", "fracture"),
    ("etdtb-s", "light_chain"),
]


def run(recipe: str, cohort: str, out: Path, *options: str) -> float:
    """Run one study from the command line, and return its seconds."""
    files = sorted((SHARED / "cohorts" / cohort).glob("*.csv"))
    header = (SHARED / "cohorts" / cohort / "outcome.csv").read_text(encoding="utf-8").split()[0]
    unused = [f"--exclude={name}" for name in header.split(",")[2:]]
    program = [sys.executable, "-c", "from prognofuse.cli.main import main; main()", "run"]
    settings = ["--outcome=outcome", f"--models={recipe}", "--jobs=2", f"--out={out}"]
    start = time.perf_counter()
    subprocess.run([*program, *files, *settings, *unused, *options], check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - start
    assert recipe in json.loads((out / "results.json").read_text(encoding="utf-8"))["models"]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fusion_studies", description=__doc__)
    parser.add_argument("--compare", action="store_true", help="5 folds with comparisons instead")
    parser.add_argument("--out", type=Path, help="keep the reports in this folder")
    options = parser.parse_args()
    design = ["--repeats=1", "--compare"] if options.compare else ["--repeats=5"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        seconds = {
            (recipe, cohort): run(recipe, cohort, folder / f"{recipe}-{cohort}", *design)
            for recipe, cohort in (COMPARED if options.compare else TIMED)
        }
    print("| Recipe | Cohort | Seconds |\n| --- | --- | --- |")
    for (recipe, cohort), taken in seconds.items():
        print(f"| `{recipe}` | `{cohort}` | {taken:.0f} |")
    if not options.compare and max(seconds.values()) > LIMIT_SECONDS:
        sys.exit(f"5 x 5 folds should finish within {LIMIT_SECONDS} seconds.")


if __name__ == "__main__":
    main()
