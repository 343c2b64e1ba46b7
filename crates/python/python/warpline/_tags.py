"""Turning a user's tags into those that the extension takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arrays import Array, as_column, as_text, check_ordered

Tags = Array | list[int | str | None]


def is_one_tag(tags: Any) -> bool:
    return (
        isinstance(tags, str | bytes)
        or getattr(tags, "ndim", 1) == 0
        or not isinstance(tags, Iterable)
        and not hasattr(tags, "__dlpack__")
    )


def as_tag(tag: Any) -> int | str:
    tag = tag.item() if getattr(tag, "ndim", 1) == 0 and not isinstance(tag, np.generic) else tag
    if isinstance(tag, str | bytes):
        return as_text(tag)
    if isinstance(tag, bool) or not isinstance(tag, int | np.integer):
        raise TypeError(f"a tag must be an integer or a string, not {tag!r}")
    if not -(1 << 63) <= int(tag) < 1 << 64:
        raise ValueError(f"the tag {tag} fits neither int64 nor uint64; give it as a string")
    return int(tag)


def as_tags(tags: Any, *, are_of_queries: bool = False) -> Tags:
    """An array of int64, or a list."""
    check_ordered(tags, "tags")
    array, is_column = as_column(tags, "tags"), hasattr(tags, "__array__")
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
    given = None if tags is None else as_tags([as_tag(tags)] * rows if is_one_tag(tags) else tags)
    if given is not None and len(given) != rows:
        raise ValueError(f"the tags number {len(given)}, and the vectors {rows}; give each row one")
    return given


def as_query_tags(tags: Any) -> Tags | int | str | None:
    return None if tags is None else as_tag(tags) if is_one_tag(tags) else as_tags(tags, are_of_queries=True)
