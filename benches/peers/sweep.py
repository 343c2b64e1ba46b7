"""Finding a CPU peer's quickest index and setting for each recall."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from jobs import answer
from vector_set import Array, VectorSet

TARGETS = (0.90, 0.95, 0.99)
BUILD_TARGET = 0.95
NOISE = 1.2


@dataclass
class Candidate:
    """A built index, with all its settings fixed but one: the effort, which buys recall with time."""

    name: str
    build_seconds: float
    effort_name: str
    efforts: range
    # Gives the ids of every query's hits, at an effort.
    search: Callable[[int], Array]

    def measure(self, data: VectorSet, effort: int) -> tuple[float, float]:
        """The recall and the seconds."""
        start = time.perf_counter()
        ids = self.search(effort)
        seconds = time.perf_counter() - start
        return data.recall(ids), seconds

    def least_effort(self, data: VectorSet, target: float, most_seconds: float) -> int | None:
        short, effort, most = self.efforts[0] - 1, self.efforts[0], self.efforts[-1]
        while (found := self.measure(data, effort))[0] < target:
            if effort == most or found[1] > most_seconds:
                return None
            short, effort = effort, min(2 * effort, most)
        while effort - short > max(1, effort // 32):
            middle = (short + effort) // 2
            short, effort = (middle, effort) if self.measure(data, middle)[0] < target else (short, middle)
        return effort


def sweep(peer: str, version: str, data: VectorSet, candidates: Iterable[Candidate]) -> None:
    """Answers with each candidate's least effort for each recall. A build counts if its index reaches 0.95."""
    quickest, quickest_build, best = dict.fromkeys(TARGETS, math.inf), math.inf, None
    for candidate in candidates:
        for target in TARGETS:
            # A search that is too slow already, short of its recall, cannot become the quickest.
            if effort := candidate.least_effort(data, target, NOISE * quickest[target]):
                recall, seconds = sorted(candidate.measure(data, effort) for _ in range(5))[2]
                part, note = f"{target:.2f}", f"{candidate.name}, {candidate.effort_name} {effort}"
                answer(peer, version, seconds, part=part, recall=recall, note=note, curve=[(recall, seconds)])
                if target == BUILD_TARGET and seconds < quickest[target]:
                    best = (candidate.build_seconds, candidate.name)
                quickest[target] = min(quickest[target], seconds)
        if candidate.build_seconds < quickest_build and candidate.least_effort(data, BUILD_TARGET, math.inf):
            quickest_build = candidate.build_seconds
            answer(peer, version, quickest_build, part="build", setting="quickest build", note=candidate.name)
    if best is None:
        sys.exit(f"no setting reached a recall of {BUILD_TARGET}")
    answer(peer, version, best[0], part="build", setting="quickest search", note=best[1])
