"""Time scikit-learn's distances between all rows of a sparse matrix: sklearn_distances.py distances MATRIX METRIC.

A time is the least of 2 calls on a single job, which may use OpenMP, and 2 on as many jobs as threads.
"""

import sys
import timeit
from functools import partial

import sklearn
from jobs import THREADS, answer, read_csr
from sklearn.metrics import pairwise_distances

SPARSE_METRICS = ("cosine", "euclidean", "manhattan")


def main(file: str, metric: str) -> None:
    for jobs in {1, THREADS} if metric in SPARSE_METRICS else ():
        call = partial(pairwise_distances, read_csr(file), metric=metric, n_jobs=jobs)
        answer("scikit-learn", sklearn.__version__, min(timeit.repeat(call, number=1, repeat=2)))


if __name__ == "__main__":
    main(*sys.argv[2:])
