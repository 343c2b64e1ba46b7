"""Time hnswlib's build and search for 10 hits, over a grid of its settings: hnswlib_search.py batch SET."""

import sys
import timeit
from importlib.metadata import version
from pathlib import Path

import hnswlib
import numpy as np
from jobs import THREADS
from sweep import Candidate, sweep
from vector_set import Array, K, VectorSet

SPACES = {"l2": "l2", "cosine": "cosine", "dot": "ip"}
MAX_EF = 1024
# M and ef_construction: the usual ones, then the quickest builds, then the best graphs.
SETTINGS = [(16, 100), (16, 200), (4, 16), (6, 12), (8, 10), (8, 16), (12, 24), (24, 200), (32, 200), (48, 400)]


def graph(data: VectorSet, m: int, ef_construction: int) -> Candidate:
    base, index = data.base, hnswlib.Index(SPACES[data.metric], data.base.shape[1])
    index.init_index(len(base), M=m, ef_construction=ef_construction)
    index.set_num_threads(THREADS)
    seconds = timeit.timeit(lambda: index.add_items(base), number=1)

    def search(ef: int) -> Array:
        index.set_ef(ef)
        return np.asarray(index.knn_query(data.queries, K)[0])

    return Candidate(f"M {m}, ef_construction {ef_construction}", seconds, "ef", range(K, MAX_EF + 1), search)


if __name__ == "__main__":
    data = VectorSet(Path(sys.argv[2]))
    sweep("hnswlib", version("hnswlib"), data, (graph(data, *setting) for setting in SETTINGS))
