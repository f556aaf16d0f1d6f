"""Whole studies with one job, against the first release on the same tables and libraries.

    python -m benchmarks.speed.release [CASE ...] [--seed N] [--turns N]

Cases: demo, first, tall, wide, check, categories. Needs git, and about 20 CPU minutes, nearly all
of them the release's. Exits with 1 if a target is missed, or the AUC has fallen.
"""

import argparse
import compileall
import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.tables import categories, table, tall, wide
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost
from benchmarks.support import CACHE, ROOT
from prognofuse.results.schema import Results
from prognofuse.study.demo import TABLES

RELEASE = "83c0de7"
HOLDOUT = ["--outcome", "outcome", "--holdout", 0.3]


class Case(NamedTuple):
    words: Callable[[int], list]  # Given the tables' seed.
    target: float
    compiles: bool = False
    most_auc_lost: float = 0.005


def demo(_: int) -> list:
    return ["run", *TABLES, "--outcome", "recurrence", "--exclude", "months"]


CASES = {
    "demo": Case(demo, 2.5),
    "first": Case(demo, 2, compiles=True),
    "tall": Case(lambda seed: ["run", table(tall, 200_000, seed=seed), *HOLDOUT], 3),
    "wide": Case(
        lambda seed: ["run", table(wide, 300, 20_000, seed=seed), *HOLDOUT],
        4,
        most_auc_lost=0.02,  # Only 90 patients are tested.
    ),
    "check": Case(lambda seed: ["check", table(wide, 300, 20_000, seed=seed), *HOLDOUT[:2]], 4),
    "categories": Case(
        lambda seed: ["run", table(categories, 6000, seed=seed), *HOLDOUT, "--site", "site"], 10
    ),
}


def released_source() -> Path:
    """The release's source, with its bytecode as after an install."""
    home = CACHE / RELEASE
    if not home.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(home, filter="data")
    compileall.compile_dir(home, quiet=1)
    return home / "src"


def run(source: Path, words: list, compiles: bool = False) -> tuple[Cost, float | None]:
    """The cost, and the primary model's AUC if the command is a study."""
    environment = {"PYTHONPATH": str(source)}
    with tempfile.TemporaryDirectory() as folder:
        if compiles:
            environment |= dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), f"{folder}/caches")
        if words[0] == "check":
            return cost([*PROGNOFUSE, *words], environment), None
        out = Path(folder, "study")
        spent = cost([*PROGNOFUSE, *words, "--jobs", 1, "--out", out], environment)
        results = Results.load(out / "results.json")
        return spent, results.models[results.primary]["auc"].estimate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seed", type=int, default=0, help="of the generated tables")
    parser.add_argument("--turns", type=int, default=1, help="the quickest of these counts")
    options, missed = parser.parse_args(), False
    compileall.compile_dir(ROOT / "src", quiet=1)
    sources = released_source(), ROOT / "src"
    for source in sources:  # Compile the kernels.
        run(source, [*demo(0), "--repeats", 1])
    for name in options.cases:
        case = CASES[name]
        words = case.words(options.seed)
        turns = [[run(s, words, case.compiles) for s in sources] for _ in range(options.turns)]
        sides = [
            min(side, key=lambda turn: turn[0].cpu_seconds) for side in zip(*turns, strict=True)
        ]
        ratio = sides[0][0].cpu_seconds / sides[1][0].cpu_seconds
        auc_then, auc_now = (auc or 0 for _, auc in sides)
        is_met = ratio >= case.target and auc_then - auc_now <= case.most_auc_lost
        missed |= not is_met
        then, now = (
            f"{spent.cpu_seconds:.1f} CPU s, {spent.gigabytes:.2f} GB"
            + (f", AUC {auc:.4f}" if auc else "")
            for spent, auc in sides
        )
        verdict = "met" if is_met else "MISSED"
        print(f"{name:<11}{ratio:6.2f}x ({verdict}: {case.target}x)  {now}; release {then}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
