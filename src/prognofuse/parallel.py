"""Running independent tasks on this machine's cores or on a Dask cluster."""

import logging
import os
import pickle
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from prognofuse import __version__
from prognofuse.errors import InputError, messages_of, require_extra
from prognofuse.messages import Message, message

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Any, Any], Any]
Finished = Iterator[tuple[int, Any]]  # Each task's position, with its result.

CONNECT_SECONDS = 10
WORKER_DIED = message("workers.died")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """What a task gives instead of a result when it raises an error or kills its worker."""

    messages: list[Message]
    trace: str = ""
    bad_input: bool = False


def run_tasks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wanted: Callable[[Task], bool] = lambda task: True,
) -> Generator[tuple[Task, Result | Failure], None, None]:
    """Yield each task with `function(shared, task)`, in the order in which they finish.

    Every task runs on one thread, so its result does not depend on where it ran. `jobs` defaults
    to every core. With `scheduler`, the tasks go to that Dask cluster, and `shared` reaches each
    worker once. Tasks that stop being `wanted` after another's failure may be skipped.
    """
    check_workers(jobs, scheduler)
    if not tasks:
        return
    if scheduler:
        finished = _on_cluster(function, shared, tasks, scheduler, wanted)
    else:
        finished = _on_cores(function, shared, tasks, jobs or cpu_count(), wanted)
    for index, result in finished:
        yield tasks[index], result


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    """Refuse a number of jobs or a scheduler that cannot be used."""
    if jobs is not None and jobs < 1:
        raise InputError("workers.no_jobs", setting="jobs", jobs=jobs)
    if scheduler:
        require_extra("cluster")


def _attempt(function: Work, shared: Any, index: int, task: Any) -> Any:
    try:
        with threadpool_limits(1):
            return index, function(shared, task)
    except InputError as error:
        return index, Failure(error.messages, bad_input=True)
    except Exception as error:
        return index, Failure(messages_of(error), traceback.format_exc())


def _on_cores(
    function: Work, shared: Any, tasks: Sequence[Any], jobs: int, wanted: Callable[[Any], bool]
) -> Finished:
    jobs = min(jobs, len(tasks))
    waiting = dict(enumerate(tasks))
    started: set[int] = set()

    def run(indices: list[int]) -> Finished:
        def calls() -> Iterator[Any]:
            for index in indices:
                if wanted(tasks[index]):
                    started.add(index)
                    yield delayed(_attempt)(function, shared, index, tasks[index])

        with parallel_config("loky", inner_max_num_threads=1, initializer=_serve_parent):
            # No memory mapping: it would put patient data in temporary files.
            pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        results = pool(calls())
        try:
            for index, result in results:
                del waiting[index]
                yield index, result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib counts the abandoned tasks.
                results.close()

    while any(map(wanted, waiting.values())):
        try:
            yield from run(list(waiting))
        except TerminatedWorkerError:
            # One death takes down the whole pool. Running each suspect alone finds the culprit,
            # and gives it all the memory. The rest go on with fewer workers.
            jobs = max(2, jobs // 2)
            for index in sorted(started.intersection(waiting)):
                try:
                    yield from run([index])
                except TerminatedWorkerError:
                    del waiting[index]
                    yield index, Failure([WORKER_DIED])


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent process, and stop working when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Work, shared: Any, tasks: Sequence[Any], address: str, wanted: Callable[[Any], bool]
) -> Finished:
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            "workers.unreachable", setting="scheduler", address=address, detail=error
        ) from None
    with client:
        if not client.nthreads():
            log.warning(message("workers.none_yet"))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, unlike scattered data, can be redone if every worker that holds it is lost.
            copy = client.submit(_unpack, __version__, pickle.dumps(shared), pure=False)
        try:
            if (problem := copy.exception()) is not None:
                raise InputError("workers.unfit", version=__version__, detail=problem)
            count = len(tasks)
            futures = client.map(
                _attempt, [function] * count, [copy] * count, range(count), tasks, pure=False
            )
            waiting = {future: index for index, future in enumerate(futures)}
            del futures  # The cluster forgets a result once nothing here refers to it.
            for future in as_completed(list(waiting), loop=client.loop):
                if (index := waiting.pop(future, None)) is None:
                    continue
                try:
                    _, result = future.result()
                except KilledWorker:
                    result = Failure([WORKER_DIED])
                yield index, result
                if isinstance(result, Failure):
                    unwanted = [other for other, i in waiting.items() if not wanted(tasks[i])]
                    client.cancel(unwanted)
                    for other in unwanted:
                        del waiting[other]
        except CancelledError:
            raise ConnectionError(message("workers.lost", address=address)) from None


def _unpack(version: str, packed: bytes) -> Any:
    if version != __version__:
        raise RuntimeError(f"they have Prognofuse {__version__}.")
    return pickle.loads(packed)
