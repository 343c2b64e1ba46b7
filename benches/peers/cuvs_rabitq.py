"""Time cuVS's IVF-RaBitQ on whole batches: cuvs_rabitq.py LIBRARY batch SET_FOLDER.

The library is built from cuvs_rabitq.cpp, and the set is as for cuvs_search.py. Every combination of settings would
take minutes, so they are tuned in turn: the search mode, the number of lists, then the bits and the candidates to
refine. Each step starts from the quickest setting so far for each recall. A time is the median of 3 synchronised calls
after a first.
"""

import sys
import tempfile
from ctypes import CDLL, byref, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
from cuvs.common.exceptions import CuvsException
from cuvs_search import METRICS, TARGETS, K, Set, may_fail, recall, say, seconds_at, timed
from jobs import metric_of

NAME = "IVF-RaBitQ"
# The numbers of ivf_rabitq::search_mode.
MODES = {"LUT16": 0, "LUT32": 1, "QUANT4": 2, "QUANT8": 3}
# From 4 to 512, by factors of the root of 2.
PROBES = [round(2 ** (step / 2)) for step in range(4, 19)]
# Bits for each dimension, and candidates. K candidates are not refined, and beyond 64 cuVS takes a slower kernel.
CODES = [(5, K), (5, 16), (8, K), (3, 16), (3, 32), (1, 64)]
REFINE_THREADS = 256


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
    """The indexes of one set, each built when it is first searched."""

    def __init__(self, library: str, data: Set) -> None:
        self.data, self.library = data, CDLL(library)
        self.library.rabitq_build.restype = self.library.rabitq_search.restype = c_char_p
        self.refine = cp.RawKernel(Path(__file__).with_name("refine.cu").read_text(), "refine")
        self.built: dict[tuple[int, int], tuple[c_void_p, float]] = {}

    def call(self, name: str, *arguments: Any) -> None:
        """Passes an integer as 64 bits, and an array as its address on the device."""
        arguments = tuple(c_void_p(each.data.ptr) if isinstance(each, cp.ndarray) else each for each in arguments)
        if error := getattr(self.library, name)(*(c_int64(each) if type(each) is int else each for each in arguments)):
            raise CuvsException(error.decode(errors="replace"))

    def index(self, setting: Setting) -> tuple[c_void_p, float]:
        """The index, and the seconds of its build."""
        key, base = (setting.lists, setting.bits), self.data.base
        if key not in self.built:
            index, seconds = c_void_p(), c_double()
            with tempfile.TemporaryDirectory() as folder:
                self.call(
                    "rabitq_build", base, *base.shape, *key, f"{folder}/index".encode(), byref(index), byref(seconds)
                )
            self.built[key] = index, seconds.value
        return self.built[key]

    def measure(self, setting: Setting, probes: int) -> tuple[float, float]:
        """The recall and the seconds."""
        base, queries, count, index = self.data.base, self.data.queries, setting.candidates, self.index(setting)[0]
        found = cp.full((len(queries), count), -1, "i8"), cp.empty((len(queries), count), "f4")
        hits = (cp.full((len(queries), K), -1, "i8"), cp.empty((len(queries), K), "f4")) if count > K else found
        to_refine = (base, *map(np.int64, base.shape), queries, found[0], np.int64(count), np.int64(K), *hits)

        def search() -> None:
            self.call("rabitq_search", index, queries, len(queries), count, probes, MODES[setting.mode], *found)
            if count > K:
                # CuPy's stream is the default one, which waits for cuVS's.
                self.refine((len(queries),), (REFINE_THREADS,), to_refine, shared_mem=4 * count)

        _, seconds = timed(search, 3)
        return recall(hits[0], self.data.truth), seconds


def sweep(rabitq: RaBitQ, setting: Setting, best: dict[float, tuple[float, Setting]]) -> None:
    """Raises the probes while that may still beat `best`, which holds the least seconds for each recall."""
    points = []
    for probes in (probes for probes in PROBES if probes <= setting.lists):
        found, seconds = rabitq.measure(setting, probes)
        points.append((found, seconds))
        if all(found >= target or seconds > best[target][0] for target in TARGETS):
            break
    for target in TARGETS:
        if time_there := seconds_at(target, points):
            say(time_there, part=f"{target:.2f}", setting=NAME, recall=target, note=str(setting), curve=points)
            if time_there < best[target][0]:
                best[target] = time_there, setting
    if seconds_at(TARGETS[0], points):
        say(rabitq.index(setting)[1], part="build", setting=NAME, note=f"{setting.lists} lists, {setting.bits} bits")


def main(library: str, folder: Path) -> None:
    if metric_of(folder) != "l2":
        sys.exit(f"{NAME} is timed only by L2")
    rabitq = RaBitQ(library, Set.load(folder, METRICS["l2"]))
    # 1,024 for a million rows.
    fewest = 2 ** round(np.log2(len(rabitq.data.base)) / 2)
    steps: list[list[dict[str, Any]]] = [
        [{"mode": mode} for mode in sorted(MODES, reverse=True)],
        [{"lists": factor * fewest} for factor in (1, 2, 4, 8, 16) if factor * fewest * K <= len(rabitq.data.base)],
        [{"bits": bits, "candidates": candidates} for bits, candidates in CODES],
    ]
    best, tried = dict.fromkeys(TARGETS, (inf, Setting(lists=4 * fewest))), set()
    for changes in steps:
        for setting in [replace(start, **change) for _, start in best.values() for change in changes]:
            if setting not in tried:
                tried.add(setting)
                with may_fail(str(setting)):
                    sweep(rabitq, setting, best)
    if best[TARGETS[0]][0] == inf:
        sys.exit(f"no setting reached a recall of {TARGETS[0]}; see log.txt")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[3]))
