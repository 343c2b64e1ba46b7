"""Sums, products and distances of SciPy sparse matrices. Results are float32 if every operand is, and else float64."""

import math
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, as_array, is_sparse, lend, open_device
from ._csr import Csr, check_sparse, from_scipy, real_type, to_scipy
from ._libraries import NUMPY, library_of

__all__ = ["add", "multiply", "pairwise_distances"]


def _pair(a: Any, b: Any) -> tuple[Csr, Csr]:
    check_sparse(a, b)
    return from_scipy(a, real_type(a, b)), from_scipy(b, real_type(a, b))


def add(a: Any, b: Any, alpha: float = 1.0, beta: float = 1.0, *, device: str = "auto") -> Any:
    """Returns `alpha * a + beta * b` as a CSR array. Entries that cancel stay as stored zeros."""
    left, right = _pair(a, b)
    return to_scipy(_native.add(open_device(device), alpha, left, beta, right))


def multiply(a: Any, b: Any, *, device: str = "auto") -> Any:
    """Returns `a @ b`: a CSR array if `b` is sparse, and an array like `b` if it is a dense vector or matrix."""
    if is_sparse(b):
        return to_scipy(_native.multiply(open_device(device), *_pair(a, b)))
    check_sparse(a)
    opened, library = open_device(device, data=b), library_of(b)
    lent = lend(opened, library, b)
    if lent and lent.device != "cpu" and not lent.dtype.startswith("complex"):
        dtype = real_type(a, np.empty(0, np.float32 if lent.dtype == "float32" else np.float64))
        lent = library.lend(library.astype(b, dtype.__name__))
    else:
        dense = as_array(b)
        dtype = real_type(a, dense)
        lent = NUMPY.lend(np.require(dense, dtype, ["C", "A", "W"]))
    if len(lent.shape) not in (1, 2) or lent.shape[0] != a.shape[1]:
        raise ValueError(f"cannot multiply the shapes {a.shape} and {tuple(lent.shape)}")
    product, lent_product = library.empty((a.shape[0], *lent.shape[1:]), dtype.__name__, opened.name)
    _native.multiply_dense(opened, from_scipy(a, dtype), lent, math.prod(lent.shape[1:]), lent_product)
    return library.result(product)


def pairwise_distances(a: Any, b: Any = None, metric: str = "l2", *, p: float = 2.0, device: str = "auto") -> Array:
    """Returns the distance from each row of `a` to each row of `b`, or of `a` itself. `p` is for `minkowski`."""
    b = a if b is None else b
    distances = _native.pairwise_distances(open_device(device), *_pair(a, b), metric, p)
    return distances.reshape(a.shape[0], b.shape[0])
