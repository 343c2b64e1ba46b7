"""Time hnswlib's build and search for 10 hits, by L2, over a grid of its settings: hnswlib_search.py batch SET_FOLDER.

Each setting gets the least ef that reaches each recall. Recall is counted by distance, so a row that ties with a true
neighbour counts as one. A build counts if its index reaches 0.95.
"""

import math
import sys
import time
import timeit
from functools import partial
from importlib.metadata import version
from pathlib import Path

import hnswlib
import numpy as np
from jobs import THREADS, answer, metric_of, read_bin
from numpy.typing import NDArray

K = 10
TARGETS = (0.90, 0.95, 0.99)
BUILD_TARGET = 0.95
MAX_EF = 1024
NOISE = 1.2
# M and ef_construction: the usual ones, then the quickest builds, then the best graphs.
SETTINGS = [(16, 100), (16, 200), (4, 16), (6, 12), (8, 10), (8, 16), (12, 24), (24, 200), (32, 200), (48, 400)]

Rows = NDArray[np.float32]
say = partial(answer, "hnswlib", version("hnswlib"))


def distances(base: Rows, queries: Rows, ids: NDArray[np.intp]) -> NDArray[np.float64]:
    """The squared distance from each query to each of its rows."""
    return np.stack([np.square(base[column].astype(np.float64) - queries).sum(1) for column in ids.T], axis=1)


def true_radii(base: Rows, queries: Rows) -> NDArray[np.float64]:
    """The distance from each query to its K-th nearest row."""
    wide = base.astype(np.float64)
    halves = np.square(wide).sum(1) / 2
    parts = np.array_split(queries, max(1, len(queries) // 100))
    ids = np.concatenate([np.argpartition(halves - part @ wide.T, K - 1)[:, :K].copy() for part in parts])
    radii: NDArray[np.float64] = distances(base, queries, ids).max(1)
    return radii


class Graph:
    """One index, and what each ef gives on it."""

    def __init__(self, base: Rows, queries: Rows, radii: NDArray[np.float64], m: int, ef_construction: int) -> None:
        self.base, self.queries, self.radii = base, queries, radii
        self.index, self.name = hnswlib.Index("l2", base.shape[1]), f"M {m}, ef_construction {ef_construction}"
        self.index.init_index(len(base), M=m, ef_construction=ef_construction)
        self.index.set_num_threads(THREADS)
        self.build_seconds = timeit.timeit(lambda: self.index.add_items(base), number=1)

    def search(self, ef: int) -> tuple[float, float]:
        """The recall and the seconds."""
        self.index.set_ef(ef)
        start = time.perf_counter()
        ids = self.index.knn_query(self.queries, K)[0]
        seconds = time.perf_counter() - start
        return float(np.mean(distances(self.base, self.queries, ids.astype(np.intp)) <= self.radii[:, None])), seconds

    def least_ef(self, target: float, most_seconds: float) -> int | None:
        short, ef = K - 1, 16
        while (found := self.search(ef))[0] < target:
            if ef >= MAX_EF or found[1] > most_seconds:
                return None
            short, ef = ef, 2 * ef
        while ef - short > max(1, ef // 32):
            middle = (short + ef) // 2
            short, ef = (middle, ef) if self.search(middle)[0] < target else (short, middle)
        return ef


def main(folder: Path) -> None:
    base, queries = read_bin(folder / "base.fbin", "f4"), read_bin(folder / "query.fbin", "f4")
    radii, quickest, quickest_build = true_radii(base, queries), dict.fromkeys(TARGETS, math.inf), math.inf
    best = None
    for setting in SETTINGS:
        graph = Graph(base, queries, radii, *setting)
        for target in TARGETS:
            # A search that is too slow already, short of its recall, cannot become the quickest.
            if ef := graph.least_ef(target, NOISE * quickest[target]):
                recall, seconds = sorted(graph.search(ef) for _ in range(5))[2]
                say(
                    seconds,
                    part=f"{target:.2f}",
                    recall=recall,
                    note=f"{graph.name}, ef {ef}",
                    curve=[(recall, seconds)],
                )
                if target == BUILD_TARGET and seconds < quickest[target]:
                    best = (graph.build_seconds, graph.name)
                quickest[target] = min(quickest[target], seconds)
        if graph.build_seconds < quickest_build and graph.search(MAX_EF)[0] >= BUILD_TARGET:
            quickest_build = graph.build_seconds
            say(quickest_build, part="build", setting="quickest build", note=graph.name)
    if best is None:
        sys.exit(f"no setting reached a recall of {BUILD_TARGET} with ef up to {MAX_EF}")
    say(best[0], part="build", setting="quickest search", note=best[1])


if __name__ == "__main__":
    if metric_of(Path(sys.argv[2])) != "l2":
        sys.exit("hnswlib is timed only by L2")
    main(Path(sys.argv[2]))
