"""Time cuVS's CAGRA and its exact search: cuvs_search.py SET_FOLDER [exact] [batch] [one] [filtered] [neighbors].

The folder holds base.fbin, query.fbin and truth.ibin. Queries and results stay on the device,
a time is the median of 7 synchronised calls after a first, and k is 10. With no part named, all run.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import rmm
from cuvs.common import Resources
from cuvs.common.exceptions import CuvsException
from cuvs.neighbors import brute_force, cagra, filters, ivf_flat, nn_descent

K = 10
TARGETS = (0.90, 0.95, 0.99)
SMALL_BATCH = 1000
SINGLES = 500
NEIGHBORS = 15
CHECKED_ROWS = 5000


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


@dataclass(frozen=True)
class Set:
    base: cp.ndarray
    queries: cp.ndarray
    truth: cp.ndarray
    res: Resources

    def build(self, algorithm: str, degree: int) -> cagra.Index:
        params = cagra.IndexParams(build_algo=algorithm, graph_degree=degree, intermediate_graph_degree=2 * degree)
        return cagra.build(params, self.base, resources=self.res)

    @cached_property
    def best_graphs(self) -> list[tuple[str, cagra.Index, cp.ndarray]]:
        """NN-descent's graphs over f32 and f16 rows, each with its name and its queries."""
        graphs = []
        for degree in (32, 64):
            index = self.build("nn_descent", degree)
            graphs.append((f"degree {degree}, f32", index, self.queries))
            graphs.append((f"degree {degree}, f16", self.over_halves(index), self.queries.astype("f2")))
        return graphs

    @cached_property
    def halves(self) -> cp.ndarray:
        return self.base.astype("f2")

    @cached_property
    def short_halves(self) -> cp.ndarray:
        """The rows at a length of about 1, at which their distances fit a half."""
        return (self.base / 2.0 ** round(float(cp.log2(cp.linalg.norm(self.base[0]))))).astype("f2")

    def over_halves(self, index: cagra.Index) -> cagra.Index:
        return cagra.from_graph(cp.asarray(index.graph), self.halves, resources=self.res)


def recall(ids: cp.ndarray, truth: cp.ndarray) -> float:
    return float((ids[:, None, :] == truth[:, : ids.shape[1], None]).any(2).mean())


def sweep(
    search: Callable[..., Any], index: cagra.Index, queries: cp.ndarray, truth: cp.ndarray, grid: list[dict[str, Any]]
) -> list[tuple[float, float]]:
    """The recall and the queries per second of each setting."""
    ids, distances, points = cp.empty((len(queries), K), "u4"), cp.empty((len(queries), K), "f4"), []
    for setting in grid:
        _, seconds = timed(partial(search, cagra.SearchParams(**setting), index, queries, K, ids, distances))
        points.append((recall(ids, truth), len(queries) / seconds))
    return points


def settings(sizes: tuple[int, ...], widths: tuple[int, ...]) -> list[dict[str, Any]]:
    # A share of 0 leaves the number of iterations to cuVS.
    return [
        {"itopk_size": size, "search_width": width, "max_iterations": int(share * size / width)}
        for size, width, share in product(sizes, widths, (0.4, 0.55, 0.75, 0))
    ]


@contextmanager
def may_fail(name: str) -> Iterator[None]:
    """cuVS refuses some combinations of settings, which must not end the run."""
    try:
        yield
    except CuvsException as error:
        print(f"{name} fails: {str(error)[:160]}")


def exact(data: Set) -> None:
    index = brute_force.build(data.base, resources=data.res)
    _, seconds = timed(partial(brute_force.search, index, data.queries[:SMALL_BATCH], K, resources=data.res))
    print(f"exact, batch {SMALL_BATCH}: {SMALL_BATCH / seconds:.0f} q/s")


def batch(data: Set) -> None:
    search, grid = partial(cagra.search, resources=data.res), settings((32, 64, 128, 256), (1, 2))
    for degree, algorithm in product((32, 64), ("ivf_pq", "nn_descent")):
        index, seconds = timed(partial(data.build, algorithm, degree), 1)
        print(f"{algorithm}, degree {degree}: build {seconds:.2f} s")
        print("  f32", at_targets(sweep(search, index, data.queries, data.truth, grid)))
        half_index = data.over_halves(index)
        print("  f16", at_targets(sweep(search, half_index, data.queries.astype("f2"), data.truth, grid)))


def one_by_one(data: Set, index: cagra.Index, queries: cp.ndarray, params: cagra.SearchParams) -> str:
    ids, distances, times = cp.empty((SINGLES, K), "u4"), cp.empty((1, K), "f4"), []
    for query, found in [(queries[at : at + 1], ids[at : at + 1]) for at in range(SINGLES)]:
        start = time.perf_counter()
        cagra.search(params, index, query, K, found, distances, resources=data.res)
        data.res.sync()
        times.append(time.perf_counter() - start)
    return f"{np.median(times) * 1e6:.0f} us, recall {recall(ids, data.truth[:SINGLES]):.3f}"


def one(data: Set) -> None:
    for name, index, queries in data.best_graphs:
        for algo, width in (("auto", 1), ("single_cta", 4)):
            with may_fail(f"one query, {name}, {algo}"):
                each = {
                    size: cagra.SearchParams(itopk_size=size, search_width=width, algo=algo) for size in (32, 64, 128)
                }
                results = [f"itopk {size}: {one_by_one(data, index, queries, params)}" for size, params in each.items()]
                print(f"one query, {name}, {algo}: {' | '.join(results)}")


def filtered(data: Set) -> None:
    """Exact search and then the graphs, under filters that pass random rows."""
    queries, exact_index, cases = data.queries[:SMALL_BATCH], brute_force.build(data.base, resources=data.res), []
    for share in (0.1, 0.01, 0.001):
        allowed = np.random.default_rng(2).random(-(-len(data.base) // 32) * 32) < share
        rows = cp.flatnonzero(cp.array(allowed[: len(data.base)]))
        truth = rows[((data.base[rows] ** 2).sum(1) - 2 * queries @ data.base[rows].T).argsort(1)[:, :K]]
        words = cp.array(np.packbits(allowed, bitorder="little").view("u4"))
        cases.append((share, truth, words))
        search = partial(brute_force.search, resources=data.res, prefilter=filters.from_bitset(words))
        (_, ids), seconds = timed(partial(search, exact_index, queries, K))
        print(f"filter {share}, exact: {SMALL_BATCH / seconds:.0f} q/s, recall {recall(cp.asarray(ids), truth):.4f}")
    grids = {
        "auto": settings((64, 512), (1,)),
        "multi_cta": [{"itopk_size": size, "algo": "multi_cta"} for size in (32, 64)],
    }
    for (share, truth, words), (name, index, own_queries), algo in product(cases, data.best_graphs[::-1], grids):
        # Under narrower filters a graph takes far longer than exact search, so only the best graph is tried.
        if share < 0.1 and name != "degree 64, f16":
            continue
        with may_fail(f"filter {share}, {name}, {algo}"):
            search = partial(cagra.search, resources=data.res, filter=filters.from_bitset(words))
            points = sweep(search, index, own_queries[:SMALL_BATCH], truth, grids[algo])
            best, rate = max(points)
            print(f"filter {share}, {name}, {algo}: best recall {best:.3f} at {rate:.0f} q/s | {at_targets(points)}")


def by_descent(data: Set, degree: int, iterations: int) -> Any:
    params = nn_descent.IndexParams(
        graph_degree=NEIGHBORS + 1, intermediate_graph_degree=degree, max_iterations=iterations, return_distances=False
    )
    return nn_descent.build(params, data.base, resources=data.res).graph


def by_cagra(data: Set, size: int, iterations: int) -> Any:
    index = data.over_halves(data.build("ivf_pq", 32))
    params = cagra.SearchParams(itopk_size=size, max_iterations=iterations)
    return cagra.search(params, index, data.halves, NEIGHBORS + 1, resources=data.res)[1]


def in_batches(rows: cp.ndarray, search: Callable[[cp.ndarray], Any]) -> cp.ndarray:
    """The scratch of a search of lists grows with its batch."""
    return cp.concatenate([cp.asarray(search(rows[at : at + 100_000])[1]) for at in range(0, len(rows), 100_000)])


def by_flat_lists(data: Set, lists: int, probes: int) -> Any:
    params = ivf_flat.IndexParams(n_lists=lists, kmeans_n_iters=10, kmeans_trainset_fraction=0.2)
    index, effort = (
        ivf_flat.build(params, data.short_halves, resources=data.res),
        ivf_flat.SearchParams(n_probes=probes),
    )
    return in_batches(data.short_halves, partial(ivf_flat.search, effort, index, k=NEIGHBORS + 1, resources=data.res))


def without_self(ids: cp.ndarray) -> cp.ndarray:
    is_self = ids == cp.arange(len(ids))[:, None]
    return cp.take_along_axis(ids, is_self.astype("i4").argsort(1), 1)[:, :NEIGHBORS]


def neighbors(data: Set) -> None:
    """Every row's nearest, build included. Each way tries rising efforts, until one has the recall or is too slow."""
    index = brute_force.build(data.base, resources=data.res)
    truth = brute_force.search(index, data.base[:CHECKED_ROWS], NEIGHBORS + 1, resources=data.res)[1]
    truth, quickest = without_self(cp.asarray(truth)), np.inf
    ways = {
        by_cagra: [(32, 32), (32, 0), (64, 48), (64, 52), (64, 0), (128, 0)],
        by_descent: [(32, 20), (64, 20)],
        by_flat_lists: [(2048, 24), (2048, 32), (2048, 48)],
    }
    for way, efforts in ways.items():
        with may_fail(way.__name__):
            # The first call loads the kernels.
            way(Set(data.base[:100_000], data.queries, data.truth, data.res), *efforts[0])
            for effort in efforts:
                start = time.perf_counter()
                graph = way(data, *effort)
                cp.cuda.runtime.deviceSynchronize()
                seconds, ids = time.perf_counter() - start, without_self(cp.asarray(graph)[:CHECKED_ROWS].astype("i8"))
                found = recall(ids, truth)
                print(f"{NEIGHBORS} neighbours {way.__name__} {effort}: {seconds:.3f} s, recall {found:.4f}")
                quickest = min(quickest, seconds) if found >= 0.95 else quickest
                if seconds >= quickest:
                    break
    print(f"{NEIGHBORS} neighbours of every row: {quickest:.3f} s")


def main(folder: Path, names: list[str]) -> None:
    rmm.reinitialize(pool_allocator=True, initial_pool_size=16 << 30)
    base, queries = read(folder / "base.fbin", "f4"), read(folder / "query.fbin", "f4")
    data = Set(base, queries, read(folder / "truth.ibin", "u4"), Resources())
    parts = {part.__name__: part for part in (exact, batch, one, filtered, neighbors)}
    print(f"{folder.name}: {base.shape[0]} x {base.shape[1]}")
    for name in names or parts:
        with may_fail(name):
            parts[name](data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
