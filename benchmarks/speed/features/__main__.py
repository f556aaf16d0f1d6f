"""CPU seconds and peak memory of every feature through each interface, as a Markdown table.

    python -m benchmarks.speed.features [FEATURE ...] [--through INTERFACE] [--size SIZE]

A feature may be a pattern, as in 'h-mcf*'. Python and the workbench run a study with the command's
own code, so they run only a few kinds of study unless features are named; '*' names them all.
"""

import argparse
import compileall
import os
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.speed.features.calculators import CALCULATOR, OFFLINE
from benchmarks.speed.features.inputs import SIZES, STUDIES, Case, Inputs
from benchmarks.speed.features.programs import COMMAND, PYTHON
from benchmarks.speed.features.workbench import WORKBENCH
from benchmarks.speed.timing import Cost
from benchmarks.support import CACHE, ONE_THREAD, ROOT

INTERFACES = {
    "command": COMMAND,
    "Python": PYTHON,
    "workbench": WORKBENCH,
    "calculator": CALCULATOR,
    "offline": OFFLINE,
}
RUN_EVERYWHERE = ("classes", "competing risks", "multiple imputation")
SMALL_ONLY = ("iabc-del --compare",)  # The large input would take minutes.
COMPILED = CACHE / "compiled"
ENVIRONMENT = ONE_THREAD | {
    "NUMBA_CACHE_DIR": str(COMPILED / "numba"),
    "JAX_COMPILATION_CACHE_DIR": str(COMPILED / "jax"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def is_chosen(feature: str, interface: str, patterns: list[str]) -> bool:
    if patterns:
        return any(fnmatchcase(feature, pattern) for pattern in patterns)
    return interface == "command" or feature not in STUDIES or feature in RUN_EVERYWHERE


def warm(case: Case, inputs: Inputs) -> Cost | None:
    """A case that had to compile is measured again."""

    def compiled() -> dict[Path, float]:
        files = [*COMPILED.rglob("*.nbc"), *COMPILED.rglob("*-cache")]
        return {file: file.stat().st_mtime for file in files}

    before, spent = compiled(), case(inputs)
    return spent if compiled() == before else case(inputs)


def row(feature: str, interface: str, costs: dict[str, Cost | None]) -> str:
    each = [costs.get(size) for size in SIZES]
    seconds = [f"{cost.cpu_seconds:.1f}" if cost else "" for cost in each]
    memory = [f"{cost.gigabytes:.2f}" if cost else "" for cost in each]
    return f"| {' | '.join([feature, interface, *seconds, *memory])} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed.features", description=__doc__)
    parser.add_argument("features", nargs="*")
    parser.add_argument("--through", action="append", choices=INTERFACES, help="repeatable")
    parser.add_argument("--size", choices=SIZES, help="by default, both")
    parser.add_argument("--seed", type=int, default=0, help="of the generated inputs")
    options = parser.parse_args()
    chosen = {
        interface: [each for each in cases if is_chosen(each, interface, options.features)]
        for interface, cases in INTERFACES.items()
        if interface in (options.through or INTERFACES)
    }
    if not any(chosen.values()):
        known = dict.fromkeys(each for cases in INTERFACES.values() for each in cases)
        parser.error(f"No such feature there. Choose from: {'; '.join(known)}")
    os.environ.update(ENVIRONMENT)
    compileall.compile_dir(ROOT / "src", quiet=1)

    print("| Feature | Interface | Small, CPU s | Large, CPU s | Small, GB | Large, GB |")
    print("| --- " * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        sizes = [options.size] if options.size else SIZES
        inputs = {size: Inputs(size, options.seed, Path(folder, size)) for size in sizes}
        for interface, features in chosen.items():
            # One size after the other, since whatever is left running counts as memory.
            costs: dict[str, dict[str, Cost | None]] = {feature: {} for feature in features}
            for size, given in inputs.items():
                try:
                    for feature in features:
                        if given.is_large and feature in SMALL_ONLY:
                            continue
                        costs[feature][size] = warm(INTERFACES[interface][feature], given)
                        print(row(feature, interface, costs[feature]), file=sys.stderr)
                finally:
                    given.stop()
            for feature in features:
                print(row(feature, interface, costs[feature]), flush=True)


if __name__ == "__main__":
    main()
