"""The listener that shows a study's progress in a terminal or notebook."""

import time
from contextlib import AbstractContextManager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from prognofuse.messages import Language
from prognofuse.study.display.summaries import describe_data, describe_plan
from prognofuse.study.events import Event, Planned, Progress, Reached

SECONDS_BETWEEN_LINES = 15


class ProgressDisplay(AbstractContextManager["ProgressDisplay"]):
    """The plan, and then a bar while fits run; in a log file, a line now and then."""

    def __init__(self, say: Language) -> None:
        self.say, self.last_line = say, time.monotonic()
        self.console = Console(stderr=True, markup=False, highlight=False)
        self.bar = bars.Progress(
            bars.TextColumn(say("progress.fitting")),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.description}"),
            console=self.console,
            disable=not (self.console.is_terminal or self.console.is_jupyter),
            transient=True,
            refresh_per_second=2,
        )

    def __exit__(self, *error: object) -> None:
        if self.bar.live.is_started:
            self.bar.stop()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._show(event)
        elif isinstance(event, Planned):
            lines = describe_data(self.say, event.plan), describe_plan(self.say, event.plan)
            print(*lines, "", sep="\n", flush=True)
        elif isinstance(event, Reached) and self.bar.live.is_started:
            self.bar.stop()

    def _show(self, now: Progress) -> None:
        counts = {"done": now.done, "total": now.total}
        if not self.bar.task_ids:
            if now.reused:
                self.console.print(self.say("progress.carrying_on", **counts))
            self.bar.add_task("", total=now.total)
            self.bar.start()
        left = ""
        if now.seconds_left is not None:
            left = self.say("progress.left", time=str(timedelta(seconds=round(now.seconds_left))))
        self.bar.update(self.bar.task_ids[0], completed=now.done, description=left)
        if self.bar.disable and left and time.monotonic() - self.last_line >= SECONDS_BETWEEN_LINES:
            self.console.print(self.say("progress.line", left=left, **counts))
            self.last_line = time.monotonic()
