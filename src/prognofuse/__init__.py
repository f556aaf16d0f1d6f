"""From several views of the same patients to a validated outcome model and a report."""

from importlib import import_module
from typing import Any

from prognofuse.kernel_cache import provide_kernel_cache

__version__ = "0.1.0"

provide_kernel_cache()

# Imported on first use, so that `prognofuse --help` loads no scientific library.
_HOMES = {
    "InputError": "prognofuse.errors",
    "load_model": "prognofuse.predictor",
    "make_model": "prognofuse.recipes",
    "run_study": "prognofuse.api",
}
__all__ = ["InputError", "load_model", "make_model", "run_study"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prognofuse' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
