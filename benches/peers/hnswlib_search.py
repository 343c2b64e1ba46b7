"""Time hnswlib's build and search for 10 hits, by L2, over a grid of its settings: hnswlib_search.py batch SET_FOLDER.

Each setting gets the least ef that reaches each recall. Recall is counted by distance, so a row that ties with a true
neighbour counts as one. A build counts if its index reaches 0.95.
"""

import statistics
import sys
import timeit
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import hnswlib
import numpy as np
from jobs import THREADS, answer, read_bin
from numpy.typing import NDArray

K = 10
TARGETS = (0.90, 0.95, 0.99)
MAX_EF = 1024
# M and ef_construction, from the quickest builds to the best graphs.
SETTINGS = [(4, 16), (6, 12), (8, 10), (8, 16), (12, 24), (16, 100), (16, 200), (24, 200), (32, 200), (48, 400)]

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


def measure(
    base: Rows, queries: Rows, radii: NDArray[np.float64], m: int, ef_construction: int
) -> tuple[float, float, str] | None:
    """Answers for each recall on one index. Returns its seconds to search at 0.95 and to build, and its name."""
    index, name = hnswlib.Index("l2", base.shape[1]), f"M {m}, ef_construction {ef_construction}"
    index.init_index(len(base), M=m, ef_construction=ef_construction)
    index.set_num_threads(THREADS)
    build, outcome = timeit.timeit(lambda: index.add_items(base), number=1), None

    @cache
    def recall_at(ef: int) -> float:
        index.set_ef(ef)
        ids = index.knn_query(queries, K)[0].astype(np.intp)
        return float(np.mean(distances(base, queries, ids) <= radii[:, None]))

    for target in TARGETS:
        short, ef = K - 1, 16
        while ef < MAX_EF and recall_at(ef) < target:
            short, ef = ef, 2 * ef
        if recall_at(ef) < target:
            break
        while ef - short > max(1, ef // 32):
            middle = (short + ef) // 2
            short, ef = (middle, ef) if recall_at(middle) < target else (short, middle)
        recall = recall_at(ef)
        index.set_ef(ef)
        seconds = statistics.median(timeit.repeat(lambda: index.knn_query(queries, K), number=1, repeat=5))
        say(seconds, part=f"{target:.2f}", recall=recall, note=f"{name}, ef {ef}", curve=[(recall, seconds)])
        outcome = (seconds, build, name) if target == 0.95 else outcome
    return outcome


def main(folder: Path) -> None:
    base, queries = read_bin(folder / "base.fbin", "f4"), read_bin(folder / "query.fbin", "f4")
    radii = true_radii(base, queries)
    outcomes = [outcome for setting in SETTINGS if (outcome := measure(base, queries, radii, *setting))]
    if not outcomes:
        sys.exit(f"no setting reached a recall of 0.95 with ef up to {MAX_EF}")
    for _, build, name in outcomes:
        say(build, part="build", setting="quickest build", note=name)
    _, build, name = min(outcomes)
    say(build, part="build", setting="quickest search", note=name)


if __name__ == "__main__":
    main(Path(sys.argv[2]))
