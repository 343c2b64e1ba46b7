"""What the Python peers share: reading a job's files, and answering with a line of JSON for each time."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# As many as Warpline has in the same run.
THREADS = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count() or 1))


def answer(
    peer: str,
    version: str,
    seconds: float,
    *,
    part: str = "",
    setting: str = "",
    recall: float | None = None,
    note: str = "",
    curve: Iterable[tuple[float, float]] = (),
) -> None:
    """Of the answers with one `part` and `setting`, the quickest counts. `curve` has pairs of recall and seconds."""
    fields = {"peer": peer, "version": version, "seconds": seconds, "part": part, "setting": setting}
    print(json.dumps(fields | {"recall": recall, "note": note, "curve": list(curve)}), flush=True)


def read_bin(path: Path, dtype: str) -> NDArray[Any]:
    """An .fbin or .ibin file."""
    return np.fromfile(path, dtype, offset=8).reshape(np.fromfile(path, "<u4", 2))


def read_base(folder: Path) -> NDArray[Any]:
    """A set's rows in their own type, mapped. A set that was cut short has their number in rows.txt."""
    types = {"base.fbin": "<f4", "base.f16bin": "<f2", "base.u8bin": "u1"}
    path, cut = next(folder / name for name in types if (folder / name).exists()), folder / "rows.txt"
    rows, dim = map(int, np.fromfile(path, "<u4", 2))
    return np.memmap(path, types[path.name], "r", 8, (int(cut.read_text()) if cut.exists() else rows, dim))


def metric_of(folder: Path) -> str:
    """A set's metric: l2, cosine or dot."""
    file = folder / "metric.txt"
    return file.read_text().strip() if file.exists() else "l2"


def read_csr(path: str) -> Any:
    """A matrix as the sparse benchmarks write it."""
    from scipy.sparse import csr_array

    words = np.fromfile(path, "<i4")
    rows, width, entries = map(int, words[:3])
    offsets, columns, values = np.split(words[3:], [rows + 1, rows + 1 + entries])
    return csr_array((values.view("<f4"), columns, offsets), shape=(rows, width))
