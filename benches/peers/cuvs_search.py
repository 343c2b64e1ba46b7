"""Time cuVS's CAGRA and its exact search: cuvs_search.py exact|batch|one|filtered|neighbors SET_FOLDER.

The folder holds the base, query.fbin and truth.ibin. Queries and results stay on the device, and k is 10.
A time is the median of 7 synchronised calls after a first, or of as many as take 0.1 s.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import cupy as cp
import cuvs
import numpy as np
import rmm
from cuvs.common import Resources
from cuvs.common.exceptions import CuvsException
from cuvs.neighbors import brute_force, cagra, filters, ivf_flat, nn_descent
from jobs import answer, metric_of, read_base, read_bin

K = 10
TARGETS = (0.90, 0.95, 0.99)
SMALL_BATCH = 1000
SINGLES = 500
NEIGHBORS = 15
CHECKED_ROWS = 5000
METRICS = {"l2": "sqeuclidean", "cosine": "cosine", "dot": "inner_product"}
# For large sets, and queries unlike the rows. One block serves a query up to an itopk_size of 512.
WIDE_SETTINGS: list[dict[str, Any]] = [
    {"itopk_size": 384, "search_width": 2},
    {"itopk_size": 512, "search_width": 2},
    {"itopk_size": 512, "search_width": 4},
    {"itopk_size": 512, "search_width": 4, "max_iterations": 256},
    {"itopk_size": 1024},
    {"itopk_size": 2048},
]
LONGEST_TIMING = 0.1
# Beside a larger build, loading its kernels takes no time worth a second run.
MOST_REBUILT_ROWS = 2_000_000
ON_BYTES = "CAGRA on bytes"

say = partial(answer, "cuVS", cuvs.__version__)


def timed(run: Callable[[], Any], repeats: int = 7) -> tuple[Any, float]:
    times: list[float] = []
    while len(times) <= repeats and sum(times[1:]) < LONGEST_TIMING:
        start = time.perf_counter()
        result = run()
        cp.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times[1:] or times))


def timed_build(data: "Set", build: Callable[[], Any]) -> tuple[Any, float]:
    return timed(build, int(len(data.base) <= MOST_REBUILT_ROWS))


def seconds_at(target: float, points: list[tuple[float, float]]) -> float | None:
    """The time at a recall, log-interpolated along the Pareto front, if that reaches it."""
    front = sorted(p for p in points if not any(r > p[0] and s <= p[1] for r, s in points))
    recalls, times = zip(*front, strict=True)
    return float(np.exp(np.interp(target, recalls, np.log(times)))) if recalls[-1] >= target else None


@dataclass(frozen=True)
class Set:
    base: cp.ndarray
    queries: cp.ndarray
    truth: cp.ndarray
    res: Resources
    metric: str = METRICS["l2"]

    @staticmethod
    def load(folder: Path, metric: str) -> "Set":
        """It also gives cuVS a memory pool."""
        if not (folder / "truth.ibin").exists():
            sys.exit("the set has no truth.ibin, by which recall is counted")
        rmm.reinitialize(pool_allocator=True, initial_pool_size=16 << 30)
        rows, queries = read_base(folder), cp.array(read_bin(folder / "query.fbin", "f4"))
        base = cp.empty(rows.shape, rows.dtype)
        for first in range(0, len(rows), 1 << 16):
            base[first : first + (1 << 16)].set(np.array(rows[first : first + (1 << 16)]))
        truth = cp.array(read_bin(folder / "truth.ibin", "u4"))
        return Set(base, queries.astype(base.dtype), truth, Resources(), metric)

    def as_floats(self) -> "Set":
        return replace(self, base=self.base.astype("f4", copy=False), queries=self.queries.astype("f4"))

    def as_short_halves(self) -> "Set":
        """The same set at a length of about 1, at which its distances fit a half."""
        length = 2.0 ** round(float(cp.log2(cp.linalg.norm(self.base[0]))))
        return replace(self, base=(self.base / length).astype("f2"), queries=(self.queries / length).astype("f2"))

    def as_bytes(self) -> "Set | None":
        """The same set, if it is of f32, and its values are all whole numbers from 0 to 255."""
        arrays = (self.queries, self.base)
        if self.base.dtype != "f4" or not all(bool((array.astype("u1") == array).all()) for array in arrays):
            return None
        return replace(self, base=self.base.astype("u1"), queries=self.queries.astype("u1"))

    def build(self, algorithm: str, degree: int) -> cagra.Index:
        params = cagra.IndexParams(
            metric=self.metric, build_algo=algorithm, graph_degree=degree, intermediate_graph_degree=2 * degree
        )
        return cagra.build(params, self.base, resources=self.res)

    @cached_property
    def best_graphs(self) -> list[tuple[str, cagra.Index, cp.ndarray]]:
        """NN-descent's graphs over the rows as they are and as f16, each with its name and its queries."""
        graphs = []
        for degree in (32, 64):
            index = self.build("nn_descent", degree)
            graphs.append((f"degree {degree}, as stored", index, self.queries))
            graphs.append((f"degree {degree}, f16", self.over(self.halves, index), self.queries.astype("f2")))
        return graphs

    @cached_property
    def halves(self) -> cp.ndarray:
        return self.base.astype("f2", copy=False)

    @cached_property
    def short_halves(self) -> cp.ndarray:
        return self.as_short_halves().base

    def over(self, rows: cp.ndarray, index: cagra.Index) -> cagra.Index:
        """The same graph over rows of another type. The result keeps neither `rows` nor `index` alive."""
        return cagra.from_graph(cp.asarray(index.graph), rows, metric=self.metric, resources=self.res)


def recall(ids: cp.ndarray, truth: cp.ndarray) -> float:
    return float((ids[:, None, :] == truth[:, : ids.shape[1], None]).any(2).mean())


def sweep(
    search: Callable[..., Any], index: cagra.Index, queries: cp.ndarray, truth: cp.ndarray, grid: list[dict[str, Any]]
) -> list[tuple[float, float]]:
    """The recall and the seconds of each setting."""
    ids, distances, points = cp.empty((len(queries), K), "u4"), cp.empty((len(queries), K), "f4"), []
    for setting in grid:
        _, seconds = timed(partial(search, cagra.SearchParams(**setting), index, queries, K, ids, distances))
        points.append((recall(ids, truth), seconds))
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
        print(f"{name} fails: {str(error)[:160]}", file=sys.stderr)


def exact(data: Set) -> None:
    data = data.as_floats() if data.base.dtype == "u1" else data
    index = brute_force.build(data.base, metric=data.metric, resources=data.res)
    _, seconds = timed(partial(brute_force.search, index, data.queries[:SMALL_BATCH], K, resources=data.res))
    say(seconds)


def time_graph(data: Set, index: cagra.Index, queries: cp.ndarray, note: str, name: str = "") -> None:
    """Answers for each recall that the graph reaches. A `name` gets a line of its own in the report."""
    search = partial(cagra.search, resources=data.res)
    points = sweep(search, index, queries, data.truth, settings((32, 64, 128, 256), (1, 2)))
    note = f"{note}, {queries.dtype}"
    for setting in WIDE_SETTINGS:
        if max(points)[0] < TARGETS[-1]:
            with may_fail(f"{setting}, {note}"):
                points += sweep(search, index, queries, data.truth, [setting])
    for target in TARGETS:
        if time_there := seconds_at(target, points):
            say(time_there, part=f"{target:.2f}", setting=name, recall=target, note=note, curve=points)


def batch(data: Set) -> None:
    """The quickest build and the best graph come first, so that a failure or a time limit leaves their answers."""
    as_bytes, graphs = data.as_bytes(), []
    for algorithm, degree in (("ivf_pq", 32), ("nn_descent", 64), ("ivf_pq", 64), ("nn_descent", 32)):
        index, seconds = timed_build(data, partial(data.build, algorithm, degree))
        note = f"{algorithm}, degree {degree}"
        say(seconds, part="build", note=note)
        time_graph(data, index, data.queries, note)
        if data.base.dtype != "f2":
            time_graph(data, data.over(data.halves, index), data.queries.astype("f2"), note)
        graphs += [(index, note)] if as_bytes else []
    if as_bytes:
        for index, note in graphs:
            time_graph(data, data.over(as_bytes.base, index), as_bytes.queries, note, ON_BYTES)
        # The quickest build may be quicker still from bytes.
        index, seconds = timed_build(data, partial(as_bytes.build, "ivf_pq", 32))
        say(seconds, part="build", setting=ON_BYTES, note="ivf_pq, degree 32")
        time_graph(data, index, as_bytes.queries, "ivf_pq from bytes, degree 32", ON_BYTES)


def one_by_one(data: Set, index: cagra.Index, queries: cp.ndarray, params: cagra.SearchParams) -> tuple[float, float]:
    """The median seconds, and the recall."""
    count = min(SINGLES, len(queries))
    ids, distances, times = cp.empty((count, K), "u4"), cp.empty((1, K), "f4"), []
    for query, found in [(queries[at : at + 1], ids[at : at + 1]) for at in range(count)]:
        start = time.perf_counter()
        cagra.search(params, index, query, K, found, distances, resources=data.res)
        data.res.sync()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), recall(ids, data.truth[:count])


def one(data: Set) -> None:
    for name, index, queries in data.best_graphs:
        for algo, width in (("auto", 1), ("single_cta", 4)):
            with may_fail(f"one query, {name}, {algo}"):
                for size in (32, 64, 128):
                    params = cagra.SearchParams(itopk_size=size, search_width=width, algo=algo)
                    seconds, found = one_by_one(data, index, queries, params)
                    if found >= 0.95:
                        say(seconds, setting=algo, recall=found, note=f"{name}, itopk {size}")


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
        say(seconds, part=str(share), recall=recall(cp.asarray(ids), truth), note="exact")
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
            if time_there := seconds_at(0.99, points):
                say(time_there, part=str(share), recall=0.99, note=f"{name}, {algo}")


def by_descent(data: Set, degree: int, iterations: int) -> Any:
    params = nn_descent.IndexParams(
        graph_degree=NEIGHBORS + 1, intermediate_graph_degree=degree, max_iterations=iterations, return_distances=False
    )
    return nn_descent.build(params, data.base, resources=data.res).graph


def by_cagra(data: Set, size: int, iterations: int) -> Any:
    built = data.build("ivf_pq", 32)
    index = data.over(data.halves, built)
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
                if found >= 0.95:
                    say(seconds, recall=found, note=f"{way.__name__} {effort}")
                    quickest = min(quickest, seconds)
                if seconds >= quickest:
                    break


def main(kind: str, folder: Path) -> None:
    metric = "l2" if kind == "neighbors" else metric_of(folder)
    if kind == "filtered" and metric != "l2":
        sys.exit("filtered searches are timed only by L2")
    jobs = {job.__name__: job for job in (exact, batch, one, filtered, neighbors)}
    data = Set.load(folder, METRICS[metric])
    jobs[kind](data.as_floats() if kind in ("filtered", "neighbors") else data)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
