"""Telling the user how far a run has come and how long the rest will take."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 15


class TimeLeft:
    """Estimates the time left from each kind of task's own pace, since recipes differ widely."""

    def __init__(self, kinds: Iterable[Hashable]) -> None:
        self.waiting = Counter(kinds)
        self.finished: Counter[Hashable] = Counter()
        self.cost: dict[Hashable, float] = {}

    def record(self, kind: Hashable, seconds: float) -> None:
        self.waiting[kind] -= 1
        self.finished[kind] += 1
        self.cost[kind] = self.cost.get(kind, 0) + seconds

    def estimate(self, elapsed: float) -> float | None:
        """Seconds left. A kind that has not been timed yet is taken to be like the average."""
        spent = sum(self.cost.values())
        if not spent:
            return None
        average = spent / self.finished.total()
        ahead = sum(
            count * (self.cost[kind] / self.finished[kind] if kind in self.cost else average)
            for kind, count in self.waiting.items()
        )
        return elapsed * ahead / spent


class ProgressDisplay:
    """A bar in a terminal or notebook; in a log file, a line now and then."""

    def __init__(self, kinds: list[Hashable], reused: int, *, quiet: bool) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
        self.left = TimeLeft(kinds)
        self.total = len(kinds) + reused
        self.bar = Progress(
            TextColumn("Fitting"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            console=self.console,
            disable=quiet or not (self.console.is_terminal or self.console.is_jupyter),
            transient=True,
            refresh_per_second=2,
        )
        self.task = self.bar.add_task("", total=self.total, completed=reused)
        self.started = self.last_line = time.monotonic()
        if reused:
            self.console.print(f"Carrying on: {reused} of {self.total} fits are already done.")

    def __enter__(self) -> Self:
        self.bar.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.__exit__(None, None, None)

    def advance(self, kind: Hashable, seconds: float) -> None:
        self.left.record(kind, seconds)
        self._show()

    def drop(self, kinds: Iterable[Hashable]) -> None:
        """Stop waiting for the tasks of these kinds."""
        for kind in kinds:
            self.left.waiting[kind] = 0
        self._show()

    def _show(self) -> None:
        now, done = time.monotonic(), self.total - self.left.waiting.total()
        seconds = self.left.estimate(now - self.started)
        left = "" if seconds is None else f"about {timedelta(seconds=round(seconds))} left"
        self.bar.update(self.task, completed=done, description=left)
        if self.bar.disable and left and now - self.last_line >= SECONDS_BETWEEN_LINES:
            self.console.print(f"{done} of {self.total} fits done, {left}.")
            self.last_line = now
