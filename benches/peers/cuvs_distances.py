"""Time cuVS's distances between all rows of a sparse matrix: cuvs_distances.py LIBRARY distances MATRIX METRIC.

The library is built from cuvs_sparse.cpp. The matrix and the result stay on the device, scratch comes from a warm pool,
and a time is the median of 3 calls after a first.
"""

import ctypes
import statistics
import sys
import timeit
from functools import partial

import cupy as cp
import libcuvs
import rmm
from jobs import answer, read_csr

# The numbers of cuvs::distance::DistanceType.
METRICS = {"cosine": 2, "euclidean": 1, "manhattan": 3, "chebyshev": 7, "canberra": 8, "jensenshannon": 15}


def main(library: str, file: str, metric: str) -> None:
    libcuvs.load_library()
    rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 30)
    pairwise, matrix = ctypes.CDLL(library).pairwise, read_csr(file)
    rows, width = matrix.shape
    arrays = [cp.array(matrix.indptr, "i4"), cp.array(matrix.indices, "i4"), cp.array(matrix.data)]
    arrays.append(cp.empty((rows, rows), "f4"))
    pointers = [ctypes.c_void_p(array.data.ptr) for array in arrays]
    cp.cuda.runtime.deviceSynchronize()
    times = timeit.repeat(partial(pairwise, *pointers, rows, width, matrix.nnz, METRICS[metric]), number=1, repeat=4)
    answer("cuVS", libcuvs.__version__, statistics.median(times[1:]))


if __name__ == "__main__":
    main(sys.argv[1], *sys.argv[3:])
