"""Time cuVS's CAGRA build and search, and its exact search: cuvs_search.py SET_FOLDER.

The folder holds base.fbin, query.fbin and truth.ibin. Queries and results stay on the device,
a time is the median of 7 synchronised calls after a first, and k is 10.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import rmm
from cuvs.common import Resources
from cuvs.neighbors import brute_force, cagra

K = 10
TARGETS = (0.90, 0.95, 0.99)
EXACT_BATCH = 1000


def read(path: Path, dtype: str) -> cp.ndarray:
    return cp.array(np.fromfile(path, dtype, offset=8).reshape(np.fromfile(path, "<u4", 2)))


def timed(run: Callable[[], Any], repeats: int = 7) -> tuple[Any, float]:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        result = run()
        cp.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times[1:]))


def at_targets(points: list[tuple[float, float]]) -> str:
    """Queries per second at each target recall, log-interpolated along the Pareto front."""
    front = sorted(p for p in points if not any(r > p[0] and q >= p[1] for r, q in points))
    recalls, speeds = zip(*front, strict=True)
    rates = np.exp(np.interp(TARGETS, recalls, np.log(speeds), right=np.nan))
    return " | ".join(f"{target}: {rate:.0f} q/s" for target, rate in zip(TARGETS, rates, strict=True))


def sweep(index: cagra.Index, queries: cp.ndarray, truth: cp.ndarray, res: Resources) -> Iterator[tuple[float, float]]:
    ids, distances = cp.empty((len(queries), K), "u4"), cp.empty((len(queries), K), "f4")
    # A share of 0 leaves the number of iterations to cuVS.
    for size, width, share in product((32, 64, 128, 256), (1, 2), (0.4, 0.55, 0.75, 0)):
        params = cagra.SearchParams(itopk_size=size, search_width=width, max_iterations=int(share * size / width))
        _, seconds = timed(partial(cagra.search, params, index, queries, K, ids, distances, resources=res))
        yield float((ids[:, None, :] == truth[:, :K, None]).any(2).mean()), len(queries) / seconds


def main(folder: Path) -> None:
    rmm.reinitialize(pool_allocator=True, initial_pool_size=16 << 30)
    base, queries = read(folder / "base.fbin", "f4"), read(folder / "query.fbin", "f4")
    truth, res, halves = read(folder / "truth.ibin", "u4"), Resources(), base.astype("f2")
    exact = brute_force.build(base, resources=res)
    _, seconds = timed(partial(brute_force.search, exact, queries[:EXACT_BATCH], K, resources=res))
    print(f"{folder.name}: exact, batch {EXACT_BATCH}: {EXACT_BATCH / seconds:.0f} q/s", flush=True)
    for degree, algorithm in product((32, 64), ("ivf_pq", "nn_descent")):
        params = cagra.IndexParams(build_algo=algorithm, graph_degree=degree, intermediate_graph_degree=2 * degree)
        index, seconds = timed(partial(cagra.build, params, base, resources=res), 1)
        print(f"{algorithm}, degree {degree}: build {seconds:.2f} s")
        print("  f32", at_targets(list(sweep(index, queries, truth, res))))
        half_index = cagra.from_graph(cp.asarray(index.graph), halves, resources=res)
        print("  f16", at_targets(list(sweep(half_index, queries.astype("f2"), truth, res))), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
