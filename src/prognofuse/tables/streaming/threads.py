"""Work on a few blocks side by side. NumPy and Arrow let go of the interpreter meanwhile."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # Each holds blocks in memory, and one thread must feed them all.
_ITEMS_AHEAD = 3  # For each thread, so that none idles while the feeding one waits for a core.


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order. Unlike `Executor.map`, it takes only a few items ahead."""
    n_threads = min(pa.cpu_count(), _MOST_THREADS)  # Arrow heeds OMP_NUM_THREADS.
    if n_threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _ITEMS_AHEAD * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
