"""Settings for a process that is wholly ours: a command or a worker, never a user's session."""

import atexit
import gc
import os

# Python's default is 2,000 or fewer, at which it searches the libraries' half a million objects
# over and over while they load, and again while numba compiles.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def prepare_process() -> None:
    """Spare the process idle work. Call this before the scientific libraries are imported."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # The system frees the memory at once; Python would go one by one.
    # OpenBLAS's threads spin for 2 to this power of cycles (by default 26) before they sleep.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
