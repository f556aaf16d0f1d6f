"""Errors that the user can cure."""

from importlib.util import find_spec

_EXTRA_MODULES = {
    "imaging": ("pydicom", "SimpleITK", "pywt", "skimage", "shapely", "yaml"),
    "deep": ("jax", "optax"),
    "cluster": ("distributed",),
    "web": ("fastapi", "uvicorn", "python_multipart"),
}


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do; commands exit 2."""


def require_extra(extra: str, purpose: str) -> None:
    """Refuse, with the line that installs it, if an optional dependency is absent."""
    if any(find_spec(module) is None for module in _EXTRA_MODULES[extra]):
        raise InputError(
            f'{purpose} needs the optional part "{extra}", which is not installed.\n'
            f'In the folder that you installed Prognofuse from, run: pip install ".[{extra}]"'
        )
