#!/usr/bin/env python3
"""Time hnswlib's build and search at a recall of 0.95 for 10 hits, by L2, over a grid of its settings.

    hnswlib_search.py SET_FOLDER ROWS THREADS

The folder holds base.fbin, of which the first ROWS rows are used, and query.fbin. Each setting gets the least ef
that reaches the recall. The last two lines are the quickest build and the quickest search among them.
Recall is counted by distance, so a row that ties with a true neighbour counts as one.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import hnswlib
import numpy as np
from numpy.typing import NDArray

K = 10
TARGET = 0.95
MAX_EF = 1024
SEARCH_REPEATS = 5
# M and ef_construction, from the quickest builds to the best graphs.
SETTINGS = [(4, 16), (6, 12), (8, 10), (8, 16), (12, 24), (16, 100), (16, 200), (24, 200), (32, 200), (48, 400)]

Rows = NDArray[np.float32]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Outcome:
    m: int
    ef_construction: int
    ef: int
    recall: float
    queries: int
    build: Timing
    search: Timing

    def __str__(self) -> str:
        return (
            f"M {self.m}, ef_construction {self.ef_construction}: "
            f"build {self.build.wall:.3f} s (CPU {self.build.cpu:.3f} s), ef {self.ef}, recall {self.recall:.4f}, "
            f"{self.queries / self.search.wall:.0f} q/s (CPU {self.search.cpu / self.queries * 1e6:.1f} us a query)"
        )


def read_fbin(path: Path) -> Rows:
    rows, dim = np.fromfile(path, "<u4", count=2)
    return np.fromfile(path, np.float32, offset=8).reshape(rows, dim)


def timed(work: Callable[[], object], repeats: int) -> Timing:
    """The median times of `repeats` runs."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return Timing(statistics.median(walls), statistics.median(cpus))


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


def measure(base: Rows, queries: Rows, radii: NDArray[np.float64], setting: tuple[int, int], threads: int) -> Outcome:
    """Builds one index, and times it at the least ef that reaches the target, or else at MAX_EF."""
    m, ef_construction = setting
    index = hnswlib.Index("l2", base.shape[1])
    index.init_index(len(base), M=m, ef_construction=ef_construction)
    index.set_num_threads(threads)
    build = timed(lambda: index.add_items(base), 1)

    def recall_at(ef: int) -> float:
        index.set_ef(ef)
        ids = index.knn_query(queries, K)[0].astype(np.intp)
        return float(np.mean(distances(base, queries, ids) <= radii[:, None]))

    short, ef = K - 1, 16
    while ef < MAX_EF and recall_at(ef) < TARGET:
        short, ef = ef, 2 * ef
    while ef - short > max(1, ef // 32):
        middle = (short + ef) // 2
        short, ef = (middle, ef) if recall_at(middle) < TARGET else (short, middle)
    recall = recall_at(ef)
    search = timed(lambda: index.knn_query(queries, K), SEARCH_REPEATS)
    return Outcome(m, ef_construction, ef, recall, len(queries), build, search)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=int)
    parser.add_argument("threads", type=int)
    args = parser.parse_args()
    base, queries = read_fbin(args.folder / "base.fbin"), read_fbin(args.folder / "query.fbin")
    if not K <= args.rows <= len(base) or args.threads < 1:
        parser.error(f"rows must be from {K} to {len(base)}, and threads at least 1")
    base = base[: args.rows]
    print(f"{args.folder}: {len(base)} x {base.shape[1]}, {len(queries)} queries, {args.threads} threads")
    radii = true_radii(base, queries)
    outcomes = []
    for setting in SETTINGS:
        outcomes.append(measure(base, queries, radii, setting, args.threads))
        print(outcomes[-1], flush=True)
    reached = [outcome for outcome in outcomes if outcome.recall >= TARGET]
    if not reached:
        raise SystemExit(f"no setting reached a recall of {TARGET} with ef up to {MAX_EF}")
    print("quickest build: ", min(reached, key=lambda outcome: outcome.build.wall))
    print("quickest search:", min(reached, key=lambda outcome: outcome.search.wall))


if __name__ == "__main__":
    main()
