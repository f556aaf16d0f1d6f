"""Array fields for the nodes of a model: converted and checked when a node is made."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

Floats = NDArray[np.float64]
Positions = NDArray[np.int64]


def require(condition: object, fault: str) -> None:
    """Raise ValueError, naming the fault, unless the condition holds."""
    if not condition:
        raise ValueError(fault)


def require_within(indices: NDArray[np.integer], width: int) -> None:
    """Raise ValueError unless every index names one of `width` columns."""
    require(((indices >= 0) & (indices < width)).all(), "an index is out of range")


def _array_of(dtype: type, kinds: str, ndim: int) -> BeforeValidator:
    def convert(value: Any) -> np.ndarray:
        array = np.asarray(value)
        require(array.ndim == ndim, f"expected {ndim} dimensions, not {array.ndim}")
        require(array.size == 0 or array.dtype.kind in kinds, f"unexpected type {array.dtype}")
        require(np.isfinite(array).all(), "a value is not finite")
        return np.ascontiguousarray(array, dtype=dtype)

    return BeforeValidator(convert)


Vector = Annotated[np.ndarray, _array_of(np.float64, "fiub", 1)]
Matrix = Annotated[np.ndarray, _array_of(np.float64, "fiub", 2)]
Indices = Annotated[np.ndarray, _array_of(np.int64, "iu", 1)]
