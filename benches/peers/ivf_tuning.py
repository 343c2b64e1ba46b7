"""What the peers for cuVS's IVF indexes share: tuning their settings in turn, and refining their candidates.

Every combination of settings would take hours, so each step starts from the quickest setting so far for each recall.
A time is the median of 3 synchronised calls after a first, or of as many as take 0.1 s.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, Protocol

import cupy as cp
import numpy as np
from cuvs_search import METRICS, TARGETS, K, Set, may_fail, recall, say, seconds_at, timed

# From 4 to 4,096, by factors of the root of 2.
PROBES = [round(2 ** (step / 2)) for step in range(4, 25)]
REFINE_THREADS = 256
ROW_TYPES = {"float32": "float", "float16": "__half", "uint8": "Byte"}

# Writes the ids and the distances of each query's candidates.
Search = Callable[[cp.ndarray, cp.ndarray], Any]


class Method(Protocol):
    """A kind of index. Its settings are frozen dataclasses that have `lists` and `candidates`."""

    name: str
    data: Set

    def build(self, setting: Any) -> tuple[Any, float]:
        """The index, which is built when first asked for, and the seconds of its build."""

    def searcher(self, setting: Any, probes: int) -> Search: ...


def list_counts(data: Set) -> list[int]:
    """From 1,024 to 16,384 for a million rows."""
    fewest = 2 ** round(np.log2(len(data.base)) / 2)
    return [factor * fewest for factor in (1, 2, 4, 8, 16) if factor == 1 or factor * fewest * K <= len(data.base)]


def training(data: Set, lists: int) -> dict[str, Any]:
    """cuVS trains on half the rows by default, which for a large set takes long and gains little."""
    return {"n_lists": lists, "kmeans_trainset_fraction": min(0.5, max(128 * lists, 1_000_000) / len(data.base))}


@cache
def refine_kernel(row_type: str, is_dot: bool) -> cp.RawKernel:
    source = Path(__file__).with_name("refine.cu").read_text()
    return cp.RawKernel(source, "refine", options=(f"-DROW={ROW_TYPES[row_type]}", f"-DIS_DOT={int(is_dot)}"))


def measure(data: Set, search: Search, count: int) -> tuple[float, float]:
    """The recall and the seconds, with `count` candidates. K of them are not refined."""
    base, queries = data.base, data.queries.astype("f4")
    found = cp.full((len(queries), count), -1, "i8"), cp.empty((len(queries), count), "f4")
    hits = (cp.full((len(queries), K), -1, "i8"), cp.empty((len(queries), K), "f4")) if count > K else found
    to_refine = (base, *map(np.int64, base.shape), queries, found[0], np.int64(count), np.int64(K), *hits)
    refine = refine_kernel(base.dtype.name, data.metric == METRICS["dot"])

    def run() -> None:
        search(*found)
        if count > K:
            # CuPy's stream is the default one, which waits for cuVS's.
            refine((len(queries),), (REFINE_THREADS,), to_refine, shared_mem=4 * count)

    _, seconds = timed(run, 3)
    return recall(hits[0], data.truth), seconds


def sweep(method: Method, setting: Any, best: dict[float, tuple[float, Any]]) -> None:
    """Raises the probes while that may still beat `best`, which holds the least seconds for each recall."""
    points: list[tuple[float, float]] = []
    for probes in (probes for probes in PROBES if probes <= setting.lists):
        found, seconds = measure(method.data, method.searcher(setting, probes), setting.candidates)
        points.append((found, seconds))
        # Where doubling the probes finds almost no more, the codes or the candidates set the limit.
        has_levelled = len(points) > 2 and found - points[-3][0] < 0.02 * (1 - found)
        if has_levelled or all(found >= target or seconds > best[target][0] for target in TARGETS):
            break
    for target in TARGETS:
        if time_there := seconds_at(target, points):
            say(time_there, part=f"{target:.2f}", setting=method.name, recall=target, note=str(setting), curve=points)
            if time_there < best[target][0]:
                best[target] = time_there, setting
    if seconds_at(TARGETS[0], points):
        say(method.build(setting)[1], part="build", setting=method.name, note=str(setting))


def tune(method: Method, first: Any, steps: list[list[dict[str, Any]]]) -> None:
    best, tried = dict.fromkeys(TARGETS, (inf, first)), set()
    for changes in steps:
        for setting in [replace(start, **change) for _, start in best.values() for change in changes]:
            if setting not in tried:
                tried.add(setting)
                with may_fail(str(setting)):
                    sweep(method, setting, best)
    if best[TARGETS[0]][0] == inf:
        sys.exit(f"no setting reached a recall of {TARGETS[0]}; see log.txt")
