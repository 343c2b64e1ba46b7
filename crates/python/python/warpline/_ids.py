"""Turning a user's ids into those that the extension takes: a list of strings, or an array of integers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arrays import Array, as_column, as_text, check_ordered

Ids = Iterable[int] | Iterable[str] | Array


def as_ids(ids: Ids, *, skip_missing: bool = False) -> Array | list[str]:
    """Integers come as uint64 or, if any is negative, as int64. `skip_missing` drops the ids of missing hits."""
    if isinstance(ids, str | bytes | int | np.integer):
        raise TypeError(f"ids must be a list, such as [{ids!r}]")
    array = as_column(ids, "ids")
    if array.dtype.kind not in "iu":
        values = [plain(value, at) for at, value in enumerate(array.tolist()) if value is not None or not skip_missing]
        kinds = set(map(type, values))
        if kinds == {str}:
            return values
        if len(kinds) > 1:
            raise TypeError("ids must be all integers or all strings")
        array = np.array(values, object)
    if skip_missing and array.dtype.kind != "u":
        array = array[array != -1]
    try:
        return array.astype(np.int64 if array.size and array.min() < 0 else np.uint64)
    except OverflowError:
        raise ValueError("integer ids must all fit int64, or all fit uint64") from None


def plain(value: Any, position: int) -> Any:
    if isinstance(value, str | bytes):
        return as_text(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    advice = "; for a mask, use numpy.flatnonzero" if isinstance(value, bool | np.bool_) else ""
    advice = "; to give each query its own, pass a list of index.filter(ids)" if np.ndim(value) else advice
    raise TypeError(f"ids must be all integers or all strings, but id {position} is {value!r}{advice}")


def as_new_ids(ids: Ids | None) -> Array | list[str] | None:
    check_ordered(ids, "ids")
    given = None if ids is None else as_ids(ids)
    if isinstance(given, np.ndarray) and given.dtype == np.int64:
        distinct, counts = np.unique(given, return_counts=True)
        if -1 in distinct:
            raise ValueError("-1 marks a missing hit, and cannot be an id")
        # The index would name a negative id by its hash.
        if counts.max() > 1:
            raise ValueError(f"the id {distinct[counts.argmax()]} is repeated; give each row its own")
    return given
