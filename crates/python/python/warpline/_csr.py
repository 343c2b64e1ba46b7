"""Between SciPy's sparse matrices and the extension's."""

from typing import Any

import numpy as np

from ._arrays import Array, is_sparse

Csr = tuple[Array, Array, Array, int]


def real_type(*operands: Any) -> type[np.floating[Any]]:
    """float32 if every operand is, and otherwise float64."""
    if wrong := [operand.dtype for operand in operands if operand.dtype.kind not in "biuf"]:
        raise TypeError(f"matrices must hold real numbers, not {wrong[0]}")
    return np.float32 if all(operand.dtype == np.float32 for operand in operands) else np.float64


def check_sparse(*matrices: Any) -> None:
    for matrix in matrices:
        if not is_sparse(matrix) or matrix.ndim != 2:
            raise TypeError(f"expected a SciPy sparse matrix of two dimensions, not {type(matrix).__name__}")


def from_scipy(matrix: Any, dtype: Any) -> Csr:
    csr = matrix.tocsr()
    offsets, columns = csr.indptr.astype(np.uint64), csr.indices[: csr.nnz].astype(np.uint64)
    return offsets, columns, np.require(csr.data[: csr.nnz], dtype, ["C", "A"]), csr.shape[1]


def to_scipy(csr: Csr) -> Any:
    from scipy.sparse import csr_array

    offsets, columns, values, width = csr
    # Much of scikit-learn takes only 32-bit indices.
    index = np.int32 if max(len(values), len(offsets), width) < 1 << 31 else np.int64
    return csr_array((values, columns.astype(index), offsets.astype(index)), shape=(len(offsets) - 1, width))
