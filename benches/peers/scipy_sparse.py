"""Time SciPy: scipy_sparse.py add A B, or scipy_sparse.py transpose|times-vector|times-dense|square A.

SciPy uses one core, and leaves a product's rows unsorted. A time is the least of 3 calls.
"""

import sys
import timeit

import numpy as np
import scipy
from jobs import answer, read_csr


def main(kind: str, *files: str) -> None:
    a, b = read_csr(files[0]), read_csr(files[-1])
    dense = np.ones((a.shape[1], 32) if kind == "times-dense" else a.shape[1], "f4")
    runs = {
        "add": lambda: a + b,
        "transpose": a.tocsc,
        "times-vector": lambda: a @ dense,
        "times-dense": lambda: a @ dense,
        "square": lambda: a @ a,
    }
    answer("SciPy", scipy.__version__, min(timeit.repeat(runs[kind], number=1, repeat=3)))


if __name__ == "__main__":
    main(*sys.argv[1:])
