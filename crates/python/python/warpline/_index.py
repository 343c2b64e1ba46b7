"""The index."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_rows, count, open_device, upload
from ._ids import Ids, as_ids, as_new_ids
from ._native import Device
from ._native import Index as NativeIndex

Path = str | os.PathLike[str]


def as_effort(recall: float, exact: bool, allow: Ids | None = None) -> tuple[float, bool, Array | list[str] | None]:
    return float(recall), bool(exact), None if allow is None else as_ids(allow, skip_missing=True)


class Index:
    """Vectors, ready to be searched and changed by any number of threads. Make one with `build` or `open`."""

    _native: NativeIndex
    _device: Device
    _choice: tuple[str, int | None]

    def __init__(self, *arguments: object) -> None:
        raise TypeError("make an index with Index.build or Index.open")

    @classmethod
    def _of(cls, native: NativeIndex, device: Device, choice: tuple[str, int | None]) -> "Index":
        index = cls.__new__(cls)
        index._native, index._device, index._choice = native, device, choice
        return index

    @classmethod
    def build(
        cls,
        vectors: Any,
        metric: str = "l2",
        ids: Ids | None = None,
        *,
        device: str = "auto",
        memory_limit: int | None = None,
    ) -> "Index":
        """Builds an index of its own copy of `vectors`: an array, a column of vectors, or a file's or folder's path.

        `metric` is `l2` (squared), `cosine` or `dot`. `ids` are integers or strings; without them, rows count from 0.
        `device` is `auto`, `cpu`, `cuda` or `cuda:N`, and `memory_limit` is in bytes.
        """
        opened, given = open_device(device, memory_limit), as_new_ids(ids)
        native = NativeIndex.build(opened, upload(opened, vectors), metric, given, True)
        return cls._of(native, opened, (device, memory_limit))

    @classmethod
    def open(cls, path: Path, *, device: str = "auto", memory_limit: int | None = None) -> "Index":
        """Reads an index that `save` or the `warpline` command wrote."""
        opened = open_device(device, memory_limit)
        return cls._of(NativeIndex.open(opened, path), opened, (device, memory_limit))

    def save(self, path: Path) -> None:
        """Writes the index, replacing any index at `path` in one step. Another kind of file is left alone."""
        self._native.save(path)

    def search(
        self, queries: Any, k: int = 10, recall: float = 0.95, exact: bool = False, allow: Ids | None = None
    ) -> tuple[NDArray[np.float32], Array]:
        """Returns the distances and the ids of each query's k nearest rows, nearest first, among the ids in `allow`.

        One vector gives arrays of shape (k,). If there are too few rows, the rest have the id -1, or None among
        strings, and the distance inf, or -inf under `dot`.
        """
        effort, k = as_effort(recall, exact, allow), count("k", k)
        shape: tuple[int, ...] = (-1, k)
        if not isinstance(queries, str | os.PathLike):
            queries = as_rows(queries)
            if queries.ndim == 1:
                queries, shape = queries[:][np.newaxis], (k,)
            if queries.ndim == 2 and len(queries) == 1 and queries.dtype == np.float32:
                distances, ids = self._native.search_one(np.require(queries[0], None, ["C", "A"]), k, effort)
                # Only a batch pads its hits.
                if len(ids) == k:
                    return distances.reshape(shape), ids.reshape(shape)
        distances, ids = self._native.search(upload(self._device, queries, are_queries=True), k, effort)
        return distances.reshape(shape), ids.reshape(shape)

    def search_within(
        self, queries: Any, within: float, recall: float = 0.95, exact: bool = False, allow: Ids | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], Array]:
        """Returns `offsets, distances, ids`. Query i has the hits from `offsets[i]` to `offsets[i + 1]`, nearest first.

        Under `dot`, `within` is the least product.
        """
        effort = as_effort(recall, exact, allow)
        offsets, (distances, ids) = self._native.search_within(
            upload(self._device, queries, are_queries=True), within, effort
        )
        return offsets, distances, ids

    def add(self, vectors: Any, ids: Ids | None = None) -> Array:
        """Adds rows, and returns their ids. A row that has one of these ids already is replaced."""
        matrix, given = upload(self._device, vectors), as_new_ids(ids)
        first = self._native.add(matrix, given)
        if given is None:
            return np.arange(first, first + matrix.rows)
        fits = isinstance(given, np.ndarray) and int(given.max(initial=0)) < 1 << 63
        return np.array(given, np.int64 if fits else object)

    def delete(self, ids: Ids) -> int:
        """Deletes the rows with these ids, and returns how many there were."""
        return self._native.delete(as_ids(ids, skip_missing=True))

    def vectors(self, ids: Ids) -> NDArray[np.float32]:
        """Returns the vectors with these ids, in their order. An id that names no row raises KeyError."""
        given = as_ids(ids)
        try:
            return self._native.vectors(given).reshape(-1, self.dim)
        except KeyError as position:
            raise KeyError(np.array(given, object)[position.args[0]]) from None

    def ids(self) -> Array:
        """Returns the id of each row, in the order in which they were added."""
        return self._native.ids()

    def calibrate(self, queries: Any) -> None:
        """Calibrates recall on real queries, best a thousand or more. The index keeps them, also in its file."""
        self._native.calibrate(upload(self._device, queries, are_queries=True))

    def stats(self) -> dict[str, Any]:
        """Returns `rows`, `deleted_rows`, `element_type`, `bytes`, `audited_recall` and each segment's `codes`."""
        return self._native.stats()

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return self._native.dim

    @property
    def metric(self) -> str:
        """`l2`, `cosine` or `dot`."""
        return self._native.metric

    @property
    def device(self) -> str:
        """`cpu` or `cuda:N`."""
        return self._device.name

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<warpline.Index of {len(self)} x {self.dim}, {self.metric}, on {self.device}>"

    def __getstate__(self) -> tuple[bytes, tuple[str, int | None]]:
        return self._native.to_bytes(), self._choice

    def __setstate__(self, state: tuple[bytes, tuple[str, int | None]]) -> None:
        data, self._choice = state
        self._device = open_device(*self._choice)
        self._native = NativeIndex.from_bytes(self._device, data)
