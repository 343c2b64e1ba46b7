"""Turning a user's tags into those that the extension takes."""

from typing import Any

import numpy as np

from ._arrays import Array, as_array

Tags = Array | list[int | str | None]


def is_one_tag(tags: Any) -> bool:
    return isinstance(tags, str | bytes | int | np.integer)


def as_tag(tag: Any) -> int | str:
    if isinstance(tag, str | bytes):
        # Either way, text that is not UTF-8 raises a ValueError.
        return (tag.encode() if isinstance(tag, str) else tag).decode()
    if isinstance(tag, bool) or not isinstance(tag, int | np.integer):
        raise TypeError(f"a tag must be an integer or a string, not {tag!r}")
    return int(tag)


def as_tags(tags: Any, *, are_of_queries: bool = False) -> Tags:
    """An array of int64, or a list."""
    is_column = hasattr(tags, "__array__") or hasattr(tags, "__dlpack__")
    # NumPy would make strings of a mixed list.
    array = as_array(tags) if is_column else np.fromiter(tags, object)
    if array.ndim != 1:
        raise ValueError(f"tags must have one dimension, not the shape {array.shape}")
    if array.dtype.kind in "mM":
        raise TypeError(f"tags must be integers or strings, not {array.dtype}")
    if array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
        return array.astype(np.int64)
    values = [None if tag is None else as_tag(tag) for tag in array.tolist()]
    if {int, str} <= set(map(type, values)):
        raise TypeError("tags must be all integers or all strings")
    # A gap in a column is seldom meant, and here it would show one tenant the rows of all.
    if are_of_queries and is_column and None in values:
        raise ValueError(f"query {values.index(None)} has no tag; to let it find any row, pass the tags as a list")
    return values


def as_row_tags(tags: Any, rows: int) -> Tags | None:
    """One tag stands for all the rows."""
    given = None if tags is None else as_tags([tags] * rows if is_one_tag(tags) else tags)
    if given is not None and len(given) != rows:
        raise ValueError(f"the tags number {len(given)}, and the vectors {rows}; give each row one")
    return given


def as_query_tags(tags: Any) -> Tags | int | str | None:
    return None if tags is None else as_tag(tags) if is_one_tag(tags) else as_tags(tags, are_of_queries=True)
