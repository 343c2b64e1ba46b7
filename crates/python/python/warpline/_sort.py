"""Stable sorts and top-k. Floats sort as in NumPy, with NaN above infinity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, as_array, as_bytes, count, open_device


def _keys(keys: Any) -> Array:
    array = as_array(keys)
    if array.ndim == 0 or array.dtype.hasobject:
        raise TypeError("keys must be an array of booleans, integers or floats")
    own_type = str(getattr(keys, "type", getattr(keys, "dtype", ""))).lower()
    if own_type.startswith(("categor", "enum", "dictionary")):
        raise TypeError("categories have an order of their own; sort their codes")
    are_integers = (
        own_type.startswith(("int", "uint"))
        or isinstance(keys, list)
        and keys
        and all(isinstance(key, int) for key in keys)
    )
    if are_integers and array.dtype.kind == "f":
        raise ValueError("the integers would be rounded to floats; drop any nulls, and give them one integer type")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _sort(keys: Array, offsets: Any, descending: bool, order: bool, device: str) -> Array:
    if offsets is not None:
        offsets = as_array(offsets)
        if keys.ndim != 1 or offsets.ndim != 1 or offsets.dtype.kind not in "iu":
            raise ValueError("segments need keys of one dimension, and a list of integer offsets")
        offsets = offsets.astype(np.int64)
    elif keys.ndim > 1 and keys.size:
        offsets = np.arange(0, keys.size + 1, keys.shape[-1], dtype=np.int64)
    result = _native.sort(open_device(device), as_bytes(keys), keys.dtype.name, offsets, descending, order)
    return result.view(np.int64 if order else keys.dtype).reshape(keys.shape)


def sort(keys: Any, offsets: Any = None, *, descending: bool = False, device: str = "auto") -> Array:
    """Returns the keys sorted along the last axis, or within the segments that `offsets` bound."""
    return _sort(_keys(keys), offsets, descending, False, device)


def argsort(keys: Any, offsets: Any = None, *, descending: bool = False, device: str = "auto") -> NDArray[np.int64]:
    """Returns the positions along the last axis that `sort` would take the keys from."""
    array = _keys(keys)
    order = _sort(array, offsets, descending, True, device)
    return order % max(array.shape[-1], 1) if array.ndim > 1 else order


def top_k(keys: Any, k: int, *, largest: bool = True, device: str = "auto") -> tuple[Array, NDArray[np.int64]]:
    """Returns the k largest or smallest keys along the last axis, in order, and their positions."""
    array = _keys(keys)
    if count("k", k) > array.shape[-1]:
        raise ValueError(f"k is {k}, but the last axis has only {array.shape[-1]} keys")
    top, positions = _native.top_k(open_device(device), as_bytes(array), array.dtype.name, array.shape[-1], k, largest)
    shape = (*array.shape[:-1], k)
    return top.view(array.dtype).reshape(shape), positions.astype(np.int64).reshape(shape)
