"""The time and memory of one command, start-up included, or of a server's work."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PROGNOFUSE = [sys.executable, "-c", "from prognofuse.cli.main import main; main()"]
_SECONDS_BETWEEN_LOOKS = 0.2  # At the memory. More looks would slow the command.


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # The most that the process and its workers hold, at any look.


def cost(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    every: float = _SECONDS_BETWEEN_LOOKS,
) -> Cost:
    """Run a command, with `environment` added to our own. Exits if it fails."""

    def run() -> None:
        words, variables = list(map(str, command)), {**os.environ, **(environment or {})}
        if subprocess.run(words, stdout=subprocess.DEVNULL, env=variables, cwd=folder).returncode:
            sys.exit(f"Failed: {command[3:]}")

    return cost_below(run, every)


def cpu_seconds_below() -> float:
    """Of every process below this one, whether it has ended or not."""
    own = psutil.Process()
    total = sum(own.cpu_times()[2:4])
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def cost_below(action: Callable[[], object], every: float = _SECONDS_BETWEEN_LOOKS) -> Cost:
    """What the processes below this one, such as a server and its jobs, spend during an action."""
    start, before = time.perf_counter(), cpu_seconds_below()
    is_over = threading.Event()

    def peak_bytes() -> int:
        peak = _bytes_below()
        while not is_over.wait(every):
            peak = max(peak, _bytes_below())
        return max(peak, _bytes_below())

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(peak_bytes)
        try:
            action()
        finally:
            is_over.set()
    return Cost(time.perf_counter() - start, cpu_seconds_below() - before, watching.result() / 1e9)


def _bytes_below() -> int:
    own, total = psutil.Process(), 0
    for child in own.children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline() != own.cmdline():  # Until its program starts, it has our memory.
                total += child.memory_info().rss
    return total
