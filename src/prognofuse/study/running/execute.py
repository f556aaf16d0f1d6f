"""Doing the fits that are not yet stored, and storing each as it finishes."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from prognofuse.errors import InputError
from prognofuse.parallel import Failure, check_workers, run_tasks
from prognofuse.results.folds import FoldResult
from prognofuse.study.running.progress import ProgressDisplay
from prognofuse.study.running.store import FinalFit, Store


@dataclass(frozen=True)
class Workers:
    """Where the fits run, and whether progress is shown. Neither changes a result."""

    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        check_workers(self.jobs, self.scheduler)


class FitError(RuntimeError):
    """Every recipe failed."""


class Work(Protocol):
    """What `execute` needs to know of a task."""

    @property
    def recipe(self) -> str:
        """One failure ends all the fits of a recipe."""

    @property
    def kind(self) -> str:
        """Fits of one recipe and kind take about as long as each other."""


Task = TypeVar("Task", bound=Work)


@dataclass
class Finished:
    results: dict[Any, Any] = field(default_factory=dict)  # by task
    failures: dict[str, Failure] = field(default_factory=dict)  # by recipe


def execute(
    function: Callable[[Any, Task], FoldResult | FinalFit],
    shared: Any,
    keys: Mapping[Task, str],
    store: Store | None,
    workers: Workers,
) -> Finished:
    """Get `function(shared, task)` for every task in `keys`, from the store where it can."""
    finished = Finished()
    for task, key in keys.items():
        if store and (stored := store.load(key)) is not None:
            finished.results[task] = stored
    waiting = [task for task in keys if task not in finished.results]
    kinds: list[Any] = [(task.recipe, task.kind) for task in waiting]

    outcomes = run_tasks(
        _timed,
        (function, shared),
        waiting,
        jobs=workers.jobs,
        scheduler=workers.scheduler,
        wanted=lambda task: task.recipe not in finished.failures,
    )
    display = ProgressDisplay(kinds, len(finished.results), quiet=workers.quiet)
    with display, closing(outcomes):
        for task, outcome in outcomes:
            if task.recipe in finished.failures:
                continue
            if store and not isinstance(outcome, Failure):
                try:
                    store.save(keys[task], outcome[0])
                except InputError as error:  # The model is too large for a model file.
                    outcome = Failure(str(error), bad_input=True)
            if isinstance(outcome, Failure):
                finished.failures[task.recipe] = outcome
                display.drop(kind for kind in kinds if kind[0] == task.recipe)
                if store and outcome.trace:
                    store.save_trace(task.recipe, outcome.trace)
            else:
                finished.results[task], seconds = outcome
                display.advance((task.recipe, task.kind), seconds)
    if all(task.recipe in finished.failures for task in keys):
        failures = sorted(finished.failures.items())
        kind = InputError if all(failure.bad_input for _, failure in failures) else FitError
        causes = [f"{recipe} failed. {failure.cause}" for recipe, failure in failures]
        raise kind("\n".join(["No model could be fitted.", *causes]))
    return finished


def _timed(job: tuple[Callable[[Any, Any], Any], Any], task: Any) -> tuple[Any, float]:
    function, shared = job
    start = time.perf_counter()
    return function(shared, task), time.perf_counter() - start
