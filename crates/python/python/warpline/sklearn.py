"""A k-nearest-neighbour graph for scikit-learn, UMAP and scanpy. It needs scikit-learn 1.6 or newer."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arrays import Array, open_device
from ._csr import Csr, from_scipy, real_type
from ._index import Index, as_effort

__all__ = ["KNeighborsTransformer"]

METRICS = {"euclidean": "l2", "sqeuclidean": "l2", "cosine": "cosine"}


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Transforms rows into a sparse graph of their nearest fitted rows, as scikit-learn's class of this name does.

    With `mode="distance"`, each row has `n_neighbors + 1` entries, since a fitted row is its own nearest. With
    `mode="connectivity"` it has `n_neighbors` ones. `metric` is `euclidean`, `sqeuclidean` or `cosine`.
    """

    index_: Any
    n_samples_fit_: int

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        mode: str = "distance",
        metric: str = "euclidean",
        recall: float = 0.95,
        device: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.recall = recall
        self.device = device

    def fit(self, X: Any, y: Any = None) -> "KNeighborsTransformer":
        """Indexes the rows of X, which may be sparse."""
        if not isinstance(self.n_neighbors, Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be an integer from 1, not {self.n_neighbors!r}")
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode must be 'distance' or 'connectivity', not {self.mode!r}")
        if self.metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {self.metric!r}")
        X = validate_data(self, X, accept_sparse="csr")
        self.index_ = X.copy() if issparse(X) else Index.build(X, METRICS[self.metric], device=self.device)
        self.n_samples_fit_ = self._n_features_out = X.shape[0]
        return self

    def transform(self, X: Any) -> Any:
        """Returns the graph from the rows of X to the fitted rows, as a CSR matrix."""
        check_is_fitted(self)
        X, k = validate_data(self, X, accept_sparse="csr", reset=False), self._entries()
        if isinstance(self.index_, Index):
            return self._graph(*self.index_.search(X.toarray() if issparse(X) else X, k, self.recall))
        _, columns, distances, _ = self._nearest_sparse(csr_matrix(X), k)
        return self._graph(distances.reshape(-1, k), columns.reshape(-1, k))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """As `fit` and then `transform`, but each row is sure to list itself first."""
        others, rows = self.fit(X)._entries() - 1, self.n_samples_fit_
        columns, distances = np.empty(0, np.int64), np.empty(0)
        if others and isinstance(self.index_, Index):
            _, columns, distances, _ = self.index_._native.neighbors(others, as_effort(self.recall, False))
        elif others:
            _, columns, distances, _ = self._nearest_sparse(None, others)
        return self._graph(
            np.column_stack([np.zeros(rows), distances.reshape(rows, others)]),
            np.column_stack([np.arange(rows), columns.reshape(rows, others)]),
        )

    def _entries(self) -> int:
        entries = int(self.n_neighbors) + (self.mode == "distance")
        if entries > self.n_samples_fit_:
            raise ValueError(f"each row needs {entries} neighbors, but n_samples = {self.n_samples_fit_} were fitted")
        return entries

    def _nearest_sparse(self, queries: Any, k: int) -> Csr:
        dtype = real_type(self.index_, self.index_ if queries is None else queries)
        rows, given = from_scipy(self.index_, dtype), None if queries is None else from_scipy(queries, dtype)
        return _native.nearest_rows(open_device(self.device), rows, given, METRICS[self.metric], k)

    def _graph(self, distances: Array, columns: Array) -> Any:
        values = distances.astype(np.float64).ravel()
        if self.mode == "connectivity":
            values[:] = 1
        elif self.metric == "euclidean":
            values = np.sqrt(values)
        offsets = np.arange(0, columns.size + 1, columns.shape[1])
        return csr_matrix((values, columns.ravel(), offsets), shape=(len(columns), self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
