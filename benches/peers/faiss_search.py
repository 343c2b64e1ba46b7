"""Time Faiss's build and search for 10 hits on the CPU, over its graphs and inverted lists: faiss_search.py batch SET.

Indexes are named as in its `index_factory`. Under cosine the vectors are normalized first, outside the times.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from jobs import THREADS
from sweep import Candidate, sweep
from vector_set import Array, K, VectorSet

MAX_EF = 1024
# M, efConstruction and the codes: the usual graphs, then the quickest builds, then the best graphs.
GRAPHS = [(16, 200, "Flat"), (16, 200, "SQ8"), (8, 16, "Flat"), (16, 40, "Flat"), (32, 200, "Flat"), (32, 200, "SQ8")]
GRAPHS += [(32, 200, "SQfp16"), (48, 400, "Flat")]
# Faiss warns of k-means with fewer rows for each list.
LEAST_LIST_ROWS = 39
# Fast-scan codes are coarse, so this many times K candidates are re-ranked.
K_FACTORS = (2, 4, 8, 16, 32)


class Faiss:
    def __init__(self, data: VectorSet) -> None:
        self.base, self.queries = np.array(data.base, np.float32), np.array(data.queries, np.float32)
        self.metric = faiss.METRIC_L2 if data.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        if data.metric == "cosine":
            faiss.normalize_L2(self.base)
            faiss.normalize_L2(self.queries)

    def build(self, name: str, ef_construction: int | None = None) -> tuple[Any, float]:
        index: Any = faiss.index_factory(self.base.shape[1], name, self.metric)
        start = time.perf_counter()
        if ef_construction:
            index.hnsw.efConstruction = ef_construction
        index.train(self.base)
        index.add(self.base)
        return index, time.perf_counter() - start

    def searcher(self, index: Any, effort_name: str, **settings: int) -> Callable[[int], Array]:
        def search(effort: int) -> Array:
            for name, value in (settings | {effort_name: effort}).items():
                faiss.ParameterSpace().set_index_parameter(index, name, value)
            return np.asarray(index.search(self.queries, K)[1])

        return search

    def graphs(self) -> Iterator[Candidate]:
        for m, ef_construction, codes in GRAPHS:
            index, seconds = self.build(f"HNSW{m},{codes}", ef_construction)
            name = f"HNSW{m},{codes}, efConstruction {ef_construction}"
            yield Candidate(name, seconds, "efSearch", range(K, MAX_EF + 1), self.searcher(index, "efSearch"))

    def inverted_lists(self) -> Iterator[Candidate]:
        rows, dim = self.base.shape
        usual = 2 ** round(math.log2(rows) / 2)
        # A sub-quantizer for every two dimensions, after padding to an even number.
        fast_scan = [f"IVF{{}},PQ{dim // 2}x4fs" if dim % 2 == 0 else f"Pad{dim + 1},IVF{{}},PQ{dim // 2 + 1}x4fs"]
        fast_scan += [f"RR{dim},IVF{{}},RaBitQfs"]
        for lists in sorted({max(1, min(factor * usual, rows // LEAST_LIST_ROWS)) for factor in (1, 4)}):
            probes = range(1, lists + 1)
            for name in (f"{codes.format(lists)},RFlat" for codes in fast_scan):
                index, seconds = self.build(name)
                for factor in K_FACTORS:
                    search = self.searcher(index, "nprobe", k_factor_rf=factor)
                    yield Candidate(f"{name}, k_factor {factor}", seconds, "nprobe", probes, search)
            for name in (f"IVF{lists},Flat", f"IVF{lists},SQ8"):
                index, seconds = self.build(name)
                yield Candidate(name, seconds, "nprobe", probes, self.searcher(index, "nprobe"))

    def candidates(self) -> Iterator[Candidate]:
        yield from self.graphs()
        yield from self.inverted_lists()


if __name__ == "__main__":
    faiss.omp_set_num_threads(THREADS)
    data = VectorSet(Path(sys.argv[2]))
    sweep("Faiss", faiss.__version__, data, Faiss(data).candidates())
