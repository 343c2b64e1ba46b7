"""Time cuVS's distances between sparse rows: cuvs_distances.py DOCUMENTS.npz LIBCUVS_SPARSE.so.

The library is built from cuvs_sparse.cpp. It takes all the distances of the first 15,000 rows, in f32. The matrix and
the result stay on the device, scratch comes from a warm pool, and a time is the median of 3 calls after a first.
"""

import ctypes
import statistics
import sys
import timeit
from functools import partial

import cupy as cp
import libcuvs
import rmm
from scipy.sparse import load_npz

# The numbers of cuvs::distance::DistanceType.
METRICS = {"cosine": 2, "euclidean": 1, "manhattan": 3, "chebyshev": 7, "canberra": 8, "jensenshannon": 15}


def main(documents: str, library: str) -> None:
    libcuvs.load_library()
    rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 30)
    pairwise = ctypes.CDLL(library).pairwise
    matrix = load_npz(documents).tocsr().astype("f4")[:15_000]
    rows, width = matrix.shape
    arrays = [cp.array(matrix.indptr, "i4"), cp.array(matrix.indices, "i4"), cp.array(matrix.data)]
    arrays.append(cp.empty((rows, rows), "f4"))
    pointers = [ctypes.c_void_p(array.data.ptr) for array in arrays]
    for metric, code in METRICS.items():
        arrays[-1].fill(cp.nan)
        cp.cuda.runtime.deviceSynchronize()
        times = timeit.repeat(partial(pairwise, *pointers, rows, width, matrix.nnz, code), number=1, repeat=4)
        print(f"{f'distances {metric}, {rows} rows':44} {statistics.median(times[1:]) * 1e3:10.3f} ms", flush=True)
        print(f"  the last row is at {float(arrays[-1][-1, 0]):g} from the first")


if __name__ == "__main__":
    main(*sys.argv[1:])
