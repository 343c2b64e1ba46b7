"""Time scikit-learn's distances between sparse rows: sklearn_distances.py DOCUMENTS.npz THREADS.

It takes all the distances of the first 15,000 rows, in f32, under the three metrics that scikit-learn has for sparse
input. A time is the least of one call on a single job, which may use OpenMP, and one on as many jobs as threads.
"""

import sys
import timeit
from functools import partial

from scipy.sparse import load_npz
from sklearn.metrics import pairwise_distances
from threadpoolctl import threadpool_limits


def main(documents: str, threads: int) -> None:
    matrix = load_npz(documents).tocsr().astype("f4")[:15_000]
    for metric in ("cosine", "euclidean", "manhattan"):
        calls = [partial(pairwise_distances, matrix, metric=metric, n_jobs=jobs) for jobs in {1, threads}]
        with threadpool_limits(threads):
            seconds = min(timeit.timeit(call, number=1) for call in calls)
        print(f"{f'distances {metric}, {matrix.shape[0]} rows':44} {seconds * 1e3:10.3f} ms", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
