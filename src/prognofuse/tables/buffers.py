"""What lies under an Arrow array, for work on all its cells that NumPy does more quickly."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


def as_bits(flags: Flags) -> pa.Buffer:
    """Flags as Arrow keeps them, such as its record of which cells are not null."""
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def is_valid(array: pa.Array) -> Flags:
    """Which cells are not null."""
    if (bits := array.buffers()[0]) is None:
        return np.ones(len(array), dtype=bool)
    packed = np.frombuffer(bits, np.uint8)
    flags = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return flags[array.offset :].view(bool)


def offsets_of(texts: pa.Array) -> NDArray:
    """Where each cell begins among `bytes_of`, and then where the last one ends."""
    dtype = np.int64 if texts.type == pa.large_string() else np.int32
    if not len(texts):  # Then it need have no offsets at all.
        return np.zeros(1, dtype)
    return np.frombuffer(texts.buffers()[1], dtype, texts.offset + len(texts) + 1)[texts.offset :]


def bytes_of(texts: pa.Array) -> Bytes:
    """They may include those of cells that were sliced off, or are null."""
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)


def as_floats(numbers: pa.Array, step: int = 1) -> NDArray[np.float64]:
    """Every `step`-th of some float64 numbers, with NaN for null."""
    whole = pa.Array.from_buffers(
        numbers.type, len(numbers), [None, numbers.buffers()[1]], offset=numbers.offset
    )
    values = whole.to_numpy()[::step]
    return np.where(is_valid(numbers)[::step], values, np.nan) if numbers.null_count else values
