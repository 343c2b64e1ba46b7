"""Compare the command with SciPy on files of matrices: check_sparse_files.py WARPLINE FILE...

For each file, A + A' (if square) and A x A' must have SciPy's values, and a second run must write the same bytes.
A file that SciPy refuses, or reads as complex, may be refused. WARPLINE_DEVICE picks the device.
A product of very many terms is checked in slices of the rows of A.
"""

import filecmp
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import add, matmul
from pathlib import Path

import numpy as np
from scipy.io import mmread
from scipy.sparse import csr_array, load_npz, save_npz

# Relative to the sum of the terms' sizes, since the order of the additions may differ.
TOLERANCE = {"float32": 1e-5, "float64": 1e-13}
TERMS_IN_SLICE = 2e8
# Each takes up to 8 GB.
WORKERS = min(8, os.cpu_count() or 1)
Operation = Callable[[csr_array, csr_array], csr_array]


def read(path: Path) -> csr_array | None:
    try:
        matrix = csr_array(load_npz(path) if path.suffix == ".npz" else mmread(path))
    except (ValueError, OverflowError):
        return None
    if matrix.dtype.kind == "c":
        return None
    return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64)


def run(*command: str | Path) -> str:
    """Return the command's error, or nothing."""
    result = subprocess.run([*command, "--quiet"], capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else f"exit {result.returncode}: {result.stderr.strip()}"


def agrees(ours: csr_array, operation: Operation, a: csr_array, b: csr_array) -> bool:
    theirs = operation(a, b)
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype or not ours.has_canonical_format:
        return False
    if not np.isfinite(theirs.data).all():
        return bool(np.allclose(ours.toarray(), theirs.toarray(), rtol=1e-13, atol=0, equal_nan=True))
    difference = abs(ours - theirs)
    if difference.nnz == 0:
        return True
    return bool((difference - TOLERANCE[a.dtype.name] * operation(abs(a), abs(b))).data.max(initial=0) <= 0)


def count_slices(path: Path) -> int:
    a = read(path)
    return 1 if a is None else int((np.unique_counts(a.indices).counts.astype(float) ** 2).sum() // TERMS_IN_SLICE) + 1


def check(warpline: str, task: tuple[Path, int, int]) -> tuple[bool, str]:
    path, part, parts = task
    with tempfile.TemporaryDirectory() as folder:
        transposed, first, second = (Path(folder, f"{name}.npz") for name in ("transposed", "first", "second"))
        a = read(path)
        if a is None:
            error = run(warpline, "sparse", "add", path, path, "-o", first)
            return not error or error.startswith("exit 1:"), f"not real to SciPy; {error or 'read here'}"
        b = csr_array(a.T)
        save_npz(transposed, b, compressed=False)
        entries = []
        for name, operation in (("add", add), ("multiply", matmul)):
            if name == "add" and (a.shape != b.shape or part > 0):
                continue
            if name == "multiply" and parts > 1:
                a, path = a[part::parts], Path(folder, "slice.npz")
                save_npz(path, a, compressed=False)
            for output in (first, second):
                if error := run(warpline, "sparse", name, path, transposed, "-o", output):
                    return False, error
            ours = csr_array(load_npz(first))
            if not filecmp.cmp(first, second, shallow=False):
                return False, f"{name}: two runs differ"
            if not agrees(ours, operation, a, b):
                return False, f"{name}: differs from SciPy"
            entries.append(f"{name} {ours.nnz} entries")
        return True, ", ".join(entries)


def main() -> None:
    warpline, paths, failures = sys.argv[1], [Path(name) for name in sys.argv[2:]], 0
    with ProcessPoolExecutor(WORKERS) as pool:
        counts = zip(paths, pool.map(count_slices, paths), strict=True)
        tasks = [(path, part, parts) for path, parts in counts for part in range(parts)]
        for (path, part, parts), (passed, detail) in zip(tasks, pool.map(partial(check, warpline), tasks), strict=True):
            print(f"{'ok  ' if passed else 'FAIL'} {path.name:32} {part + 1}/{parts} {detail}", flush=True)
            failures += not passed
    sys.exit(f"{failures} of {len(tasks)} checks failed" if failures else 0)


if __name__ == "__main__":
    main()
