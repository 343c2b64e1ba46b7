import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import warpline
from conftest import squared_distances
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


@pytest.mark.parametrize("make", [np.asarray, sp.csr_array, sp.coo_matrix])
def test_neighbors_and_groups_match_brute_force(rows, make):
    table = squared_distances(rows, rows) + np.diag(np.full(60, np.inf))
    graph, nearest = warpline.neighbors(make(rows), k=4), np.argsort(table)[:, :4]
    assert_array_equal(graph.indices.reshape(60, 4), nearest)
    assert_allclose(graph.data.reshape(60, 4), np.take_along_axis(table, nearest, 1), rtol=1e-4)
    assert_array_equal(warpline.neighbors(make(rows), within=4).toarray() > 0, table <= 4)
    labels = connected_components(table <= 4)[1]
    assert_array_equal(warpline.groups(make(rows), within=4), [np.argmax(labels == label) for label in labels])


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", ">i4"])
@pytest.mark.parametrize("shape", [(0,), (1,), (300,), (7, 33), (2, 3, 5), (4, 0)])
def test_sorts_match_numpy(dtype, shape):
    keys = np.random.default_rng(1).integers(0, 20, shape).astype(dtype)
    order = np.argsort(keys, kind="stable")
    assert_array_equal(warpline.sort(keys), np.sort(keys))
    assert_array_equal(warpline.argsort(keys), order)
    assert_array_equal(warpline.sort(keys, descending=True), np.sort(keys)[..., ::-1])
    if keys.size > 1:
        top, positions = warpline.top_k(keys, 3, largest=False)
        assert_array_equal(top, np.sort(keys)[..., :3])
        assert_array_equal(positions, order[..., :3])


def test_segments_are_sorted_apart():
    keys, offsets = np.array([np.nan, 1.0, 9.0, 3.0, 2.0]), [0, 2, 2, 5]
    assert_array_equal(warpline.sort(keys, offsets), [1, np.nan, 2, 3, 9])
    assert_array_equal(warpline.argsort(keys, offsets), [1, 0, 4, 3, 2])
    assert warpline.top_k(keys[1:], 2)[1].tolist() == [1, 2]
    with pytest.raises(ValueError, match="offsets"):
        warpline.sort(keys, [0, 9])
    with pytest.raises(TypeError, match="complex"):
        warpline.sort(keys * 1j)
    for rounded in [pd.Series([2**60 + 1, None], dtype="Int64"), [2**63 + 1, 7]]:
        with pytest.raises(ValueError, match="rounded"):
            warpline.sort(rounded)
    with pytest.raises(TypeError, match="codes"):
        warpline.sort(pd.Series([1, 2], dtype="category"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_sparse_algebra_matches_scipy(dtype):
    random = np.random.default_rng(1)
    a, b = (sp.coo_array((random.integers(0, 9, (12, 12)) // 6).astype(dtype)) for _ in range(2))
    dense = random.integers(0, 9, (12, 3)).astype(dtype)
    total = warpline.sparse.add(a, b, 2, -1)
    assert total.dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert_array_equal(total.toarray(), (2 * a - b).toarray())
    assert_array_equal(warpline.sparse.multiply(a, b).toarray(), (a @ b).toarray())
    for operand in [dense, dense[:, 0]]:
        assert_array_equal(warpline.sparse.multiply(a, operand), a @ operand)
    distances = warpline.sparse.pairwise_distances(a, b.tocsr()[:5], "minkowski", p=3)
    assert_allclose(distances, cdist(a.toarray(), b.toarray()[:5], "minkowski", p=3), rtol=1e-4)
    with pytest.raises(ValueError, match="12"):
        warpline.sparse.add(a, b.tocsr()[:5])
    with pytest.raises(TypeError, match="sparse matrix"):
        warpline.sparse.add(a, dense)
