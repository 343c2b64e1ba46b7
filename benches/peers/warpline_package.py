"""Time Warpline's own Python package on a set, as the suites `search` and `service` time the Rust crate.

It prints a line of JSON for each workload. Those with tensors need a GPU and PyTorch.
"""

import argparse
import importlib.util
import json
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import warpline
from vector_set import Array, K, VectorSet

TARGETS = (0.90, 0.95, 0.99)
USUAL_RECALL = 0.95
TIMED_SINGLE_QUERIES = 2000


def holds(measured: float, asked: float, queries: int) -> bool:
    """A recall may be 0.01 under the one asked for, and few queries measure it only roughly."""
    return measured >= asked - 0.01 - 3 * math.sqrt(asked * (1 - asked) / queries)


def timed(run: Callable[[], Any], wait: Callable[[], None] = lambda: None) -> tuple[Any, float]:
    wait()
    start = time.perf_counter()
    result = run()
    wait()
    return result, time.perf_counter() - start


class Workloads:
    def __init__(self, data: VectorSet, is_quick: bool) -> None:
        self.data, self.index = data, warpline.Index.build(data.source, data.metric)
        self.warm_queries, self.batch_seconds = (200, 0.12) if is_quick else (20_000, 0.9)

    def report(self, workload: str, seconds: float, items: int, ids: Array, asked: float) -> None:
        recall = self.data.recall(ids)
        fields = {"workload": workload, "device": self.index.device, "seconds": seconds, "items": items}
        print(json.dumps(fields | {"recall": recall, "is_right": holds(recall, asked, len(ids))}), flush=True)

    def one_query(self) -> None:
        """The median, from the host to the host."""
        queries, search = list(self.data.queries.astype(np.float32)), self.index.search
        for number in range(self.warm_queries):
            search(queries[number % len(queries)], K)
        times, ids = [], []
        for query in queries[:TIMED_SINGLE_QUERIES]:
            start = time.perf_counter()
            hits = search(query, K)
            times.append(time.perf_counter() - start)
            ids.append(hits[1])
        self.report("one query", statistics.median(times), 1, np.stack(ids), USUAL_RECALL)

    def batch(self, queries: Any, target: float, wait: Callable[[], None] = lambda: None) -> tuple[Any, float]:
        """The ids and the mean seconds, so that the audits count."""
        search, total, runs = partial(self.index.search, queries, k=K, recall=target), 0.0, 0
        for _ in range(math.ceil(self.warm_queries / len(queries))):
            search()
        while total < self.batch_seconds:
            (_, ids), seconds = timed(search, wait)
            total, runs = total + seconds, runs + 1
        return ids, total / runs

    def arrays(self) -> None:
        for target in TARGETS:
            ids, seconds = self.batch(self.data.queries, target)
            self.report(f"arrays, asking for {target:.2f}", seconds, len(ids), ids, target)

    def tensors(self) -> None:
        import torch

        queries = torch.from_numpy(self.data.queries).to(self.index.device)
        for target in TARGETS:
            ids, seconds = self.batch(queries, target, torch.cuda.current_stream(queries.device).synchronize)
            if ids.device != queries.device:
                raise SystemExit(f"the hits are on {ids.device}, but the queries on {queries.device}")
            self.report(f"tensors, asking for {target:.2f}", seconds, len(ids), ids.cpu().numpy(), target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with base.fbin and query.fbin, or an HDF5 file")
    parser.add_argument("--quick", action="store_true", help="make few runs, whose times mean little")
    args = parser.parse_args()
    workloads = Workloads(VectorSet(args.set), args.quick)
    workloads.one_query()
    if workloads.index.device != "cpu" and importlib.util.find_spec("torch"):
        workloads.tensors()
    workloads.arrays()


if __name__ == "__main__":
    main()
