"""Time cuVS's IVF-PQ, with refinement, on whole batches: cuvs_ivf_pq.py batch SET_FOLDER.

The set is as for cuvs_search.py. The candidates are tuned, then the types of the lookup table and its sums, the codes,
the number of lists, and the candidates again.
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cuvs.neighbors import ivf_pq
from cuvs_search import METRICS, Set, timed_build
from ivf_tuning import Search, list_counts, training, tune
from jobs import metric_of

TYPES = {"f32": np.float32, "f16": np.float16, "fp8": np.uint8}
CANDIDATES = (20, 40, 100)
# The dimensions and the bits of each part of a code.
CODES = [(2, 8), (2, 5), (1, 4), (4, 8)]


@dataclass(frozen=True)
class Setting:
    lists: int
    part_dims: int = 2
    bits: int = 8
    table: str = "f16"
    sums: str = "f32"
    candidates: int = 40

    def __str__(self) -> str:
        codes = f"{self.bits} bits for {self.part_dims} dimensions"
        return f"{self.lists} lists, {codes}, {self.table} table, {self.sums} sums, {self.candidates} refined"


class IvfPq:
    name = "IVF-PQ"

    def __init__(self, data: Set) -> None:
        self.data = data
        self.built: dict[tuple[int, int, int], tuple[Any, float]] = {}

    def build(self, setting: Setting) -> tuple[Any, float]:
        key, data = (setting.lists, setting.part_dims, setting.bits), self.data
        if key not in self.built:
            # A code is a whole number of bytes.
            parts = -(-data.base.shape[1] // (8 * setting.part_dims)) * 8
            params = ivf_pq.IndexParams(
                metric=data.metric, pq_dim=parts, pq_bits=setting.bits, **training(data, setting.lists)
            )
            self.built[key] = timed_build(data, partial(ivf_pq.build, params, data.base, resources=data.res))
        return self.built[key]

    def searcher(self, setting: Setting, probes: int) -> Search:
        params = ivf_pq.SearchParams(
            n_probes=probes, lut_dtype=TYPES[setting.table], internal_distance_dtype=TYPES[setting.sums]
        )
        index, data = self.build(setting)[0], self.data
        return partial(ivf_pq.search, params, index, data.queries, setting.candidates, resources=data.res)


def main(folder: Path) -> None:
    if metric_of(folder) == "cosine":
        sys.exit(f"{IvfPq.name} is timed only by L2 and dot")
    data = Set.load(folder, METRICS[metric_of(folder)])
    counts = list_counts(data)
    steps: list[list[dict[str, Any]]] = [
        [{"candidates": candidates} for candidates in CANDIDATES],
        [{"table": table, "sums": sums} for table, sums in (("f16", "f16"), ("fp8", "f16"), ("f32", "f32"))],
        [{"part_dims": part_dims, "bits": bits} for part_dims, bits in CODES],
        [{"lists": lists} for lists in counts],
    ]
    # As bytes, large values do not overflow a table of halves.
    tune(IvfPq(data.as_bytes() or data), Setting(counts[len(counts) // 2]), [*steps, steps[0]])


if __name__ == "__main__":
    main(Path(sys.argv[2]))
