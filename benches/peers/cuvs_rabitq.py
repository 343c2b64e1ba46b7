"""Time cuVS's IVF-RaBitQ on whole batches: cuvs_rabitq.py LIBRARY batch SET_FOLDER.

The library is built from cuvs_rabitq.cpp, and the set is as for cuvs_search.py. The search mode is tuned, then the
number of lists, then the bits and the candidates to refine.
"""

import sys
import tempfile
from ctypes import CDLL, byref, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy as cp
from cuvs.common.exceptions import CuvsException
from cuvs_search import METRICS, K, Set
from ivf_tuning import Search, list_counts, tune
from jobs import metric_of

# The numbers of ivf_rabitq::search_mode.
MODES = {"LUT16": 0, "LUT32": 1, "QUANT4": 2, "QUANT8": 3}
# Bits for each dimension, and candidates. K candidates are not refined, and beyond 64 cuVS takes a slower kernel.
CODES = [(5, K), (5, 16), (8, K), (3, 16), (3, 32), (1, 64)]


@dataclass(frozen=True)
class Setting:
    lists: int
    mode: str = "QUANT4"
    bits: int = 5
    candidates: int = 16

    def __str__(self) -> str:
        refined = f", {self.candidates} refined" if self.candidates > K else ""
        return f"{self.lists} lists, {self.bits} bits, {self.mode}{refined}"


class RaBitQ:
    name = "IVF-RaBitQ"

    def __init__(self, library: str, data: Set) -> None:
        self.data, self.library = data, CDLL(library)
        self.library.rabitq_build.restype = self.library.rabitq_search.restype = c_char_p
        self.built: dict[tuple[int, int], tuple[c_void_p, float]] = {}

    def call(self, name: str, *arguments: Any) -> None:
        """Passes an integer as 64 bits, and an array as its address on the device."""
        arguments = tuple(c_void_p(each.data.ptr) if isinstance(each, cp.ndarray) else each for each in arguments)
        if error := getattr(self.library, name)(*(c_int64(each) if type(each) is int else each for each in arguments)):
            raise CuvsException(error.decode(errors="replace"))

    def build(self, setting: Setting) -> tuple[c_void_p, float]:
        key, base = (setting.lists, setting.bits), self.data.base
        if key not in self.built:
            index, seconds = c_void_p(), c_double()
            with tempfile.TemporaryDirectory() as folder:
                self.call(
                    "rabitq_build", base, *base.shape, *key, f"{folder}/index".encode(), byref(index), byref(seconds)
                )
            self.built[key] = index, seconds.value
        return self.built[key]

    def searcher(self, setting: Setting, probes: int) -> Search:
        index, queries, mode = self.build(setting)[0], self.data.queries, MODES[setting.mode]
        return partial(self.call, "rabitq_search", index, queries, len(queries), setting.candidates, probes, mode)


def main(library: str, folder: Path) -> None:
    if metric_of(folder) != "l2":
        sys.exit(f"{RaBitQ.name} is timed only by L2")
    rabitq = RaBitQ(library, Set.load(folder, METRICS["l2"]).as_floats())
    counts = list_counts(rabitq.data)
    steps: list[list[dict[str, Any]]] = [
        [{"mode": mode} for mode in sorted(MODES, reverse=True)],
        [{"lists": lists} for lists in counts],
        [{"bits": bits, "candidates": candidates} for bits, candidates in CODES],
    ]
    tune(rabitq, Setting(counts[len(counts) // 2]), steps)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[3]))
