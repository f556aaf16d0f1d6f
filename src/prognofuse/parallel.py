"""Running independent tasks on this machine's cores or on a Dask cluster."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
import weakref
from array import array
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from prognofuse import __version__
from prognofuse.errors import InputError, messages_of, require_extra
from prognofuse.messages import Message, message
from prognofuse.process import loading_libraries, on_one_stack, prepare_process

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Any, Any], Any]
Finished = Iterator[tuple[int, Any]]  # Each task's position, with its result.

CONNECT_SECONDS = 10
# Seconds. After a longer run, the workers' memory is worth more than the time to start new ones.
_LONG_RUN = 10
WORKER_DIED = message("workers.died")

# On a cluster's worker: what each run shares, by the identity of its packed copy.
_unpacked: dict[int, Any] = {}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """What a task gives instead of a result when it raises an error or kills its worker."""

    messages: list[Message]
    trace: str = ""
    bad_input: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        """From the error that is being handled."""
        if isinstance(error, InputError):
            return cls(error.messages, bad_input=True)
        return cls(messages_of(error), traceback.format_exc())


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
        with _thread_pools(len(sys.modules)).limit(limits=1):
            return index, on_one_stack(lambda: function(shared, task))
    except Exception as error:
        return index, Failure.of(error)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The loaded libraries' pools. The search is slow, and only an import can add to them."""
    import scipy.linalg  # noqa: F401 (it has a pool of its own, and would load only in mid-task)

    return ThreadpoolController()


def _on_cores(
    function: Work, shared: Any, tasks: Sequence[Any], jobs: int, wanted: Callable[[Any], bool]
) -> Finished:
    jobs = min(jobs, len(tasks))
    waiting = dict(enumerate(tasks))
    started: set[int] = set()
    began = time.monotonic()
    # loky replaces a worker that has grown by 300 MB since its first task, as one does that loads
    # another recipe's libraries. No task is lost, so its warning of a leak would only alarm.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, ".*loky")

    def run(indices: list[int]) -> Finished:
        def calls() -> Iterator[Any]:
            for index in indices:
                if wanted(tasks[index]):
                    started.add(index)
                    yield delayed(_attempt)(function, shared, index, tasks[index])

        start = {"initializer": _serve_parent, "initargs": (os.getpid(), function.__module__)}
        with parallel_config("loky", inner_max_num_threads=1, **start):
            # No memory mapping: it would put patient data in temporary files.
            # No task is sent ahead either, since each holds a copy of the cohort while it waits.
            sending = {"batch_size": 1, "max_nbytes": None, "pre_dispatch": "n_jobs"}
            pool = Parallel(jobs, return_as="generator_unordered", **sending)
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
    if jobs > 1 and time.monotonic() - began > _LONG_RUN:
        get_reusable_executor(reuse=True).shutdown()


def _serve_parent(parent: int, module: str) -> None:
    """Load the work's `module`. Leave Ctrl-C to the parent process, and stop when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    prepare_process()

    def watch() -> None:
        _wait_for_end(parent)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    with suppress(ImportError), loading_libraries():  # A script's function arrives whole.
        on_one_stack(lambda: import_module(module))


def _wait_for_end(parent: int) -> None:
    if sys.platform == "win32":  # There, an orphan keeps its dead parent's id.
        import _winapi

        with suppress(OSError):  # It has gone already.
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(0.5)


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
            copy = client.submit(array, "B", pickle.dumps(shared), pure=False)
        try:
            calls = [pickle.dumps((function, index, task)) for index, task in enumerate(tasks)]
            futures = client.map(_gate(__version__), [copy] * len(calls), calls, pure=False)
            waiting = {future: index for index, future in enumerate(futures)}
            del futures  # The cluster forgets a result once nothing here refers to it.
            for future in as_completed(list(waiting), loop=client.loop):
                if (index := waiting.pop(future, None)) is None:
                    continue
                try:
                    _, result = future.result()
                except KilledWorker:
                    result = Failure([WORKER_DIED])
                except ImportError as error:  # A task's own errors come back as a `Failure`.
                    raise InputError("workers.unfit", version=__version__, detail=error) from None
                yield index, result
                if isinstance(result, Failure):
                    unwanted = [other for other, i in waiting.items() if not wanted(tasks[i])]
                    client.cancel(unwanted)
                    for other in unwanted:
                        del waiting[other]
        except CancelledError:
            raise ConnectionError(message("workers.lost", address=address)) from None


def _gate(version: str) -> Callable[[Any, bytes], Any]:
    """What a worker runs for each task. Any worker may have joined since the last one.

    An inner function travels as code, and its arguments are plain bytes. So a worker that lacks
    Prognofuse can still take the task and say so, where otherwise it would crash.
    """

    def attempt(packed: Any, call: bytes) -> Any:
        import prognofuse

        if (theirs := getattr(prognofuse, "__version__", None)) != version:
            raise ImportError(f"one has Prognofuse {theirs}.")
        from prognofuse.parallel import _attempt_packed

        return _attempt_packed(packed, call)

    return attempt


def _attempt_packed(packed: Any, call: bytes) -> Any:
    """Unpack what is shared once, and keep it for as long as the cluster keeps the packed copy."""
    try:
        if id(packed) not in _unpacked:
            _unpacked[id(packed)] = pickle.loads(packed)
            weakref.finalize(packed, _unpacked.pop, id(packed), None)
        function, index, task = pickle.loads(call)
    except AttributeError as error:  # Its code, or a library, is not the same as ours.
        raise ImportError(error) from None
    return _attempt(function, _unpacked[id(packed)], index, task)
