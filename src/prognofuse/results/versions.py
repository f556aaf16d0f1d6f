"""The software on which a study's numbers depend."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from prognofuse import __version__

_LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "numba"),
    *("xgboost", "xgboost-cpu", "jax", "optax"),
)


def library_versions() -> dict[str, str]:
    versions = {"prognofuse": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
