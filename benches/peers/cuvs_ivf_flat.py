"""Time cuVS's IVF-Flat on whole batches: cuvs_ivf_flat.py batch SET_FOLDER.

The set is as for cuvs_search.py. The type of the rows is tuned, and then the number of lists.
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cuvs.neighbors import ivf_flat
from cuvs_search import METRICS, K, Set, timed_build
from ivf_tuning import Search, list_counts, training, tune
from jobs import metric_of


@dataclass(frozen=True)
class Setting:
    lists: int
    rows: str
    candidates: int = K

    def __str__(self) -> str:
        return f"{self.lists} lists, {self.rows}"


class IvfFlat:
    name = "IVF-Flat"

    def __init__(self, data: Set) -> None:
        forms = (data.as_bytes(), data.as_short_halves() if data.base.dtype == "f4" else None, data)
        self.data, self.forms = data, {form.base.dtype.name: form for form in forms if form}
        # Each index copies the rows, so only the last is kept.
        self.built: dict[Setting, tuple[Any, float]] = {}

    def build(self, setting: Setting) -> tuple[Any, float]:
        if setting not in self.built:
            self.built.clear()
            data = self.forms[setting.rows]
            params = ivf_flat.IndexParams(metric=data.metric, **training(data, setting.lists))
            self.built[setting] = timed_build(data, partial(ivf_flat.build, params, data.base, resources=data.res))
        return self.built[setting]

    def searcher(self, setting: Setting, probes: int) -> Search:
        params, index, data = ivf_flat.SearchParams(n_probes=probes), self.build(setting)[0], self.forms[setting.rows]
        return partial(ivf_flat.search, params, index, data.queries, K, resources=data.res)


def main(folder: Path) -> None:
    method = IvfFlat(Set.load(folder, METRICS[metric_of(folder)]))
    counts, types = list_counts(method.data), list(method.forms)
    first = Setting(counts[len(counts) // 2], types[0])
    tune(method, first, [[{"rows": rows} for rows in types], [{"lists": lists} for lists in counts]])


if __name__ == "__main__":
    main(Path(sys.argv[2]))
