"""Turning a user's arrays and columns into the plain NumPy arrays that the extension takes."""

import operator
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

Array = NDArray[Any]

CHUNK_BYTES = 1 << 24
DLPACK_HOST_DEVICES = (1, 3)  # Ordinary and pinned memory.
ID_COLUMNS = ("id", "ids", "index", "level_0", "unnamed: 0")
ELEMENT_TYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "uint8": "u8", "bool": "u8", "int8": "i8"}


# pip puts NVRTC beside this package, or beside the PyTorch or CuPy that brought it.
for _folder in dict.fromkeys([os.path.dirname(os.path.dirname(__file__)), *filter(os.path.isabs, sys.path)]):
    _native.add_nvrtc_folder(_folder)


def open_device(name: str, memory_limit: int | None = None) -> _native.Device:
    """As in the command, `WARPLINE_DEVICE` stands in for `auto`."""
    name = os.environ.get("WARPLINE_DEVICE") or name if name == "auto" else str(name)
    return _native.Device(name, None if memory_limit is None else count("memory_limit", memory_limit))


def count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 1 << 63:
        raise ValueError(f"{name} must be from 0 to 2**63 - 1, not {value}")
    return value


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr")


def as_array(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        raise ValueError("the array has masked values; fill them or drop their rows")
    if not isinstance(data, np.ndarray) and hasattr(data, "__dlpack_device__") and not hasattr(data, "null_count"):
        if data.__dlpack_device__()[0] not in DLPACK_HOST_DEVICES:
            raise TypeError("the array is on a GPU; copy it to the host first")
        return np.from_dlpack(data.detach() if hasattr(data, "detach") else data)
    return np.asarray(data)


def as_bytes(array: Array) -> NDArray[np.uint8]:
    """Its values in C order and in this machine's byte order, aligned."""
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).reshape(-1).view(np.uint8)


def as_rows(vectors: Any) -> Any:
    """An array, or an h5py data set, which is not read until it is sliced."""
    if is_sparse(vectors):
        raise TypeError("an index takes dense vectors; use .toarray(), or warpline.neighbors for sparse rows")
    if hasattr(vectors, "read_direct"):
        return vectors
    for name in getattr(vectors, "column_names", getattr(vectors, "columns", [])):
        if str(name).lower() in ID_COLUMNS:
            raise ValueError(f"the column {name!r} would be a coordinate; pass it as ids=, and only the vectors here")
    array = as_array(vectors)
    if array.dtype != object:
        return array
    if array.ndim == 2 and array.size and any(map(np.ndim, array[0])):
        raise ValueError("the table has a column of vectors; pass that column, as in table['embedding']")
    # A column of lists from Arrow, pandas or Polars, or a table of nullable numbers.
    rows = array.tolist()
    for number, row in enumerate(rows if array.ndim and any(map(np.ndim, rows)) else []):
        if np.ndim(row) != 1 or len(row) != len(rows[0]) or np.asarray(row).dtype == object:
            raise ValueError(f"row {number} is not a vector of numbers as long as the first; drop any nulls")
    return np.array(rows)


def upload(device: _native.Device, vectors: Any, *, are_queries: bool = False) -> _native.Matrix:
    """Copies the vectors to the device, a chunk at a time. One query may have one dimension."""
    if isinstance(vectors, str | os.PathLike):
        return _native.Matrix.read(device, os.fsdecode(vectors))
    rows = as_rows(vectors)
    if are_queries and rows.ndim == 1:
        rows = rows[:][np.newaxis]
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(f"vectors must have the shape (rows, dimensions), not {rows.shape}")
    length, dim = rows.shape
    step = max(1, CHUNK_BYTES // (8 * dim))

    def chunks(dtype: Any) -> Iterator[NDArray[np.uint8]]:
        return (as_bytes(rows[start : start + step].astype(dtype, copy=False)) for start in range(0, length, step))

    if element := ELEMENT_TYPES.get(rows.dtype.name):
        return _native.Matrix.from_chunks(device, element, length, dim, chunks(rows.dtype))
    if rows.dtype.kind not in "iuf":
        raise TypeError(f"vectors must hold real numbers, not {rows.dtype}")
    return _native.Matrix.from_wide_chunks(device, rows.dtype.kind != "f", are_queries, length, dim, chunks(np.float64))
