"""Vector search, sorting and sparse matrices, on a GPU or a CPU."""

from . import sparse
from ._index import Index
from ._native import VERSION as __version__
from ._native import Filter
from ._neighbors import groups, neighbors
from ._sort import argsort, sort, top_k

__all__ = ["Filter", "Index", "__version__", "argsort", "groups", "neighbors", "sort", "sparse", "top_k"]
