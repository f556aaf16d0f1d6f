"""The time and memory of one command, start-up included."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PROGNOFUSE = [sys.executable, "-c", "from prognofuse.cli.main import main; main()"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # The peak resident memory of the process and its workers together.


def cost(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> Cost:
    """Run a command, with `environment` added to our own. Exits if it fails."""
    start, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen(
        list(map(str, command)),
        stdout=subprocess.DEVNULL,
        env={**os.environ, **(environment or {})},
        cwd=folder,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        sys.exit(f"Failed: {command[3:]}")
    cpu_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - start, cpu_seconds, peak / 1e9)
