"""Time SciPy's sparse add and products: scipy_sparse.py FOLDER [PART_OF_NAME...].

The folder holds the matrices of `cargo bench -p warpline-sparse --bench matrices`. SciPy uses one core, and leaves a
product's rows unsorted. A time is the least of 2 calls.
"""

import sys
import timeit
from collections.abc import Callable
from functools import cache, partial
from operator import add, matmul
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array


@cache
def read(name: str) -> csr_array:
    words = np.fromfile(Path(sys.argv[1], f"{name}.csr"), "<i4")
    rows, entries = words[:2]
    offsets, columns, values = np.split(words[2:], [rows + 1, rows + 1 + entries])
    return csr_array((values.view("<f4"), columns, offsets), shape=(rows, rows))


def report(name: str, run: Callable[[], object]) -> None:
    if any(part in name for part in sys.argv[2:] or [""]):
        print(f"{name:44} {min(timeit.repeat(run, number=1, repeat=2)) * 1e3:10.3f} ms", flush=True)


def main() -> None:
    for name, first, second in (("rmat 22", "rmat-22-1", "rmat-22-2"), ("stencil 128", "stencil-128", "stencil-128")):
        a = read(first)
        report(f"add {name}", partial(add, a, read(second)))
        report(f"times vector {name}", partial(matmul, a, np.ones(a.shape[1], "f4")))
        report(f"times dense {name}", partial(matmul, a, np.ones((a.shape[1], 32), "f4")))
    for name, file in (("rmat 16", "rmat-16-1"), ("stencil 96", "stencil-96")):
        a = read(file)
        report(f"square {name}", partial(matmul, a, a))


if __name__ == "__main__":
    main()
