"""A set of vectors with its queries: a folder, or an HDF5 file of ann-benchmarks or VIBE.

As a program, it writes such a file's first ROWS rows as a folder: vector_set.py FILE.hdf5 FOLDER ROWS.
"""

import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jobs import metric_of, read_base, read_bin
from numpy.typing import NDArray

Array = NDArray[Any]

K = 10
# ann-benchmarks names the first two, and VIBE all but the second. Its "normalized" is the cosine of unit vectors.
HDF5_METRICS = {"euclidean": "l2", "angular": "cosine", "cosine": "cosine", "normalized": "cosine", "ip": "dot"}


class VectorSet:
    # An array, or an h5py data set that has not been read.
    source: Any
    queries: Array
    metric: str
    # Each query's nearest rows, nearest first, if the set lists them.
    true_ids: Array | None

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            self.source, self.queries = read_base(path), read_bin(path / "query.fbin", "f4")
            self.metric, truth = metric_of(path), path / "truth.ibin"
            self.true_ids = read_bin(truth, "i4") if truth.exists() else None
            return
        import h5py

        file = h5py.File(path)
        distance = file.attrs.get("distance")
        distance = distance.decode() if isinstance(distance, bytes) else distance
        if distance not in HDF5_METRICS:
            sys.exit(f"{path} has the distance {distance!r}, but only {', '.join(HDF5_METRICS)} are timed")
        if missing := [name for name in ("train", "test", "neighbors") if name not in file]:
            sys.exit(f"{path} has no data set {missing[0]!r}")
        self.source, self.queries, self.true_ids = file["train"], file["test"][:], file["neighbors"][:]
        self.metric = HDF5_METRICS[distance]
        if self.true_ids.shape[0] != len(self.queries) or self.true_ids.shape[1] < K:
            sys.exit(f"{path} needs {K} neighbors or more for each of its {len(self.queries)} queries")

    @cached_property
    def base(self) -> Array:
        return np.asarray(self.source)

    def widen(self, rows: Array) -> Array:
        """The rows in f64, and of unit length under cosine. A zero row stays zero."""
        wide = rows.astype(np.float64)
        if self.metric == "cosine":
            wide /= np.linalg.norm(wide, axis=1, keepdims=True).clip(min=1e-300)
        return wide

    def distances(self, ids: Array) -> Array:
        """From each of the first queries to each of its rows. Less is nearer."""
        queries, columns = self.widen(self.queries[: len(ids)]), (self.widen(self.base[column]) for column in ids.T)
        terms = (np.square(rows - queries) if self.metric == "l2" else -rows * queries for rows in columns)
        return np.stack([term.sum(1) for term in terms], axis=1)

    @cached_property
    def radii(self) -> Array:
        """The distance from each query to its K-th nearest row."""
        ids = self.true_ids
        if ids is None:
            base = self.widen(self.base)
            halves = np.square(base).sum(1) / 2 if self.metric == "l2" else 0
            parts = np.array_split(self.widen(self.queries), max(1, len(self.queries) // 100))
            ids = np.concatenate([np.argpartition(halves - part @ base.T, K - 1)[:, :K].copy() for part in parts])
        return np.asarray(self.distances(ids[:, :K]).max(1))

    def recall(self, ids: Array) -> float:
        """Of K hits for each of the first queries. It is counted by distance, so a row that ties is a true hit."""
        return float(np.mean((ids >= 0) & (self.distances(ids) <= self.radii[: len(ids), None])))

    def write(self, folder: Path, rows: int) -> None:
        files = {"base.fbin": np.asarray(self.source[:rows], "<f4"), "query.fbin": self.queries.astype("<f4")}
        if self.true_ids is not None and rows >= len(self.source):
            files["truth.ibin"] = self.true_ids.astype("<i4")
        folder.mkdir()
        (folder / "metric.txt").write_text(self.metric)
        for name, values in files.items():
            with (folder / name).open("wb") as file:
                np.array(values.shape, "<u4").tofile(file)
                values.tofile(file)


if __name__ == "__main__":
    VectorSet(Path(sys.argv[1])).write(Path(sys.argv[2]), int(sys.argv[3]))
