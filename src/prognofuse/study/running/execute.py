"""Doing the fits that are not yet stored, and storing each as it finishes."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow

from prognofuse.errors import InputError
from prognofuse.messages import message
from prognofuse.parallel import Failure, run_tasks
from prognofuse.results.folds import FoldResult
from prognofuse.study.events import Failed, Listener, Progress, Reached
from prognofuse.study.running.fitting import Fit
from prognofuse.study.running.store import FinalFit, Store

Task = TypeVar("Task", bound=Fit)

_LONG_FIT = 1.0  # Seconds. A shorter fit leaves too little behind to be worth releasing.


@dataclass(frozen=True)
class Workers:
    """Where the fits run. It changes no result."""

    jobs: int | None = None
    scheduler: str | None = None


class FitError(RuntimeError):
    """Every recipe failed. The argument is a message that says how."""


class TimeLeft:
    """Estimates the time left from each kind of task's own pace, since recipes differ widely."""

    def __init__(self, kinds: Iterable[Hashable]) -> None:
        self.waiting = Counter(kinds)
        self._totals: dict[Hashable, list[float]] = {}  # A kind's seconds after 0, 1, 2... tasks.

    def record(self, kind: Hashable, seconds: float) -> None:
        self.waiting[kind] -= 1
        totals = self._totals.setdefault(kind, [0])
        totals.append(totals[-1] + seconds)

    def estimate(self, elapsed: float) -> float | None:
        """Seconds left. A kind that has not been timed yet is taken to be like the average."""
        spent = sum(totals[-1] for totals in self._totals.values())
        if not spent:
            return None
        paces = {kind: self._pace(totals) for kind, totals in self._totals.items()}
        average = sum(paces.values()) / len(paces)
        ahead = sum(count * paces.get(kind, average) for kind, count in self.waiting.items())
        return elapsed * ahead / spent

    @staticmethod
    def _pace(totals: list[float]) -> float:
        """Of the later half of the tasks, as each worker's first also loads and compiles code."""
        n_tasks = len(totals) - 1
        n_early = n_tasks // 2
        return (totals[-1] - totals[n_early]) / (n_tasks - n_early)


def execute(
    function: Callable[[Any, Task], FoldResult | FinalFit],
    shared: Any,
    keys: Mapping[Task, str],
    store: Store | None,
    workers: Workers,
    on_event: Listener,
) -> tuple[dict[Task, Any], dict[str, Failure]]:
    """Each task's `function(shared, task)`, from the store where it can, and each recipe's failure.

    One failure ends all the fits of a recipe.
    """
    on_event(Reached("fitting"))
    results: dict[Task, Any] = {}
    failures: dict[str, Failure] = {}
    waiting = [task for task, key in keys.items() if not (store and store.load(key))]
    left, started = TimeLeft(task.kind for task in waiting), time.monotonic()

    def tell_progress() -> None:
        done, seconds = len(keys) - left.waiting.total(), left.estimate(time.monotonic() - started)
        on_event(Progress(done, len(keys), len(keys) - len(waiting), seconds))

    outcomes = run_tasks(
        _timed,
        (function, shared),
        waiting,
        jobs=workers.jobs,
        scheduler=workers.scheduler,
        wanted=lambda task: task.recipe not in failures,
    )
    tell_progress()
    with closing(outcomes):
        for task, outcome in outcomes:
            if task.recipe in failures:
                continue
            if store and not isinstance(outcome, Failure):
                try:
                    store.save(keys[task], outcome[0])
                except InputError as error:  # The model is too large for a model file.
                    outcome = Failure(error.messages, bad_input=True)
            if isinstance(outcome, Failure):
                failures[task.recipe] = outcome
                for other in (other for other in waiting if other.recipe == task.recipe):
                    left.waiting[other.kind] = 0
                if store and outcome.trace:
                    store.save_trace(task.recipe, outcome.trace)
                on_event(Failed(task.recipe, outcome.messages))
            else:
                if not results:  # Starting the workers is no guide to what is left.
                    started = time.monotonic() - outcome[1]
                results[task] = None if store else outcome[0]
                left.record(task.kind, outcome[1])
            tell_progress()
    if all(task.recipe in failures for task in keys):
        raise _nothing_fitted(failures)
    if store:  # Read back only now, so that they take no memory beside the workers'.
        results = {t: store.load(key) for t, key in keys.items() if t.recipe not in failures}
        if not all(results.values()):
            raise InputError("study.fits_lost", path=store.folder)
    return results, failures


def _nothing_fitted(failures: dict[str, Failure]) -> Exception:
    causes = [
        message("study.failed", recipe=r, causes=failures[r].messages) for r in sorted(failures)
    ]
    said = message("study.nothing_fitted", causes=causes)
    return InputError([said]) if all(f.bad_input for f in failures.values()) else FitError(said)


def _timed(job: tuple[Callable[[Any, Any], Any], Any], task: Any) -> tuple[Any, float]:
    function, shared = job
    start = time.perf_counter()
    result, seconds = function(shared, task), time.perf_counter() - start
    if seconds > _LONG_FIT:
        release_memory()
    return result, seconds


def release_memory() -> None:
    """Hand freed memory back to the system: Arrow's, and the C library's, which NumPy uses."""
    gc.collect(1)  # Young cycles may hold arrays, and our processes seldom collect unasked.
    pyarrow.default_memory_pool().release_unused()
    pyarrow.system_memory_pool().release_unused()
