"""Settings for a process that is wholly ours: a command or a worker, never a user's session."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

Result = TypeVar("Result")

# Python's default is 2,000 or fewer, at which it searches the libraries' half a million objects
# over and over while they load, and again while numba compiles.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_MANY_MODULES = 100
_LARGEST_BLOCK_KEPT = 2**24
_FRAME_SLOTS = 2**16
# scikit-learn would load them: the first for one of its parts, the others by `from numpy import *`.
_SELDOM_USED = ("scipy.stats", "numpy.f2py", "numpy.testing")


def prepare_process() -> None:
    """Spare the process idle work. Call this before the scientific libraries are imported."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # The system frees the memory at once; Python would go one by one.
    # OpenBLAS's threads spin for 2 to this power of cycles (by default 26) before they sleep.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # It would search every package.
    # glibc hands freed arrays back to the system, and pays to fault them in again, unless they are
    # smaller than the largest block that it has freed. This one is never touched.
    bytes(_LARGEST_BLOCK_KEPT)


def on_one_stack(work: Callable[[], Result]) -> Result:
    """Call it from a frame so large that Python sets aside room for all the calls below it too.

    Otherwise frames lie in chunks of 16 kB, and a loop whose calls happen to cross into a new one
    has it mapped and unmapped each time (CPython issue 142183). Imports and numba go that deep.
    """

    def call() -> Result:
        return work()

    call.__code__ = call.__code__.replace(co_stacksize=_FRAME_SLOTS)
    return call()


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Around a command's imports. What they make lasts, so the collector need never search it."""
    n_modules = len(sys.modules)
    gc.disable()
    try:
        with ExitStack() as stack:
            for name in _SELDOM_USED:
                stack.enter_context(deferred(name))
            yield
    finally:
        if len(sys.modules) > n_modules + _MANY_MODULES:
            gc.freeze()
        gc.enable()


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """Within the block, importing this submodule gives a stand-in, which loads it when first used.

    `importlib.util.LazyLoader` would not do: a second `import` statement counts as a use.
    """
    package, _, child = name.rpartition(".")
    stand_in, siblings = ModuleType(name), vars(import_module(package))

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name], siblings[child]

    def load(attribute: str) -> Any:
        if attribute == "__file__":  # `inspect` asks every module for it.
            raise AttributeError(attribute)
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = load
    if sys.modules.setdefault(name, stand_in) is stand_in:
        siblings[child] = stand_in
    try:
        yield
    finally:
        withdraw()
