"""Arrays of PyTorch, CuPy and JAX. A case whose library or GPU is absent is skipped, and says so."""

import gc
import importlib
from types import SimpleNamespace

import numpy as np
import pytest
import warpline
from conftest import squared_distances
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array
from warpline import Index


def load(name, on_gpu):
    module = pytest.importorskip(name)
    if on_gpu and Index.build([[0.0]]).device == "cpu":
        pytest.skip("there is no GPU")
    return module


@pytest.fixture(params=["torch cpu", "torch cuda", "cupy cuda", "jax cpu", "jax cuda"])
def library(request):
    """`make` takes a NumPy array to the library's, and `read` checks a result's kind and device and brings it back."""
    name, device = request.param.split()
    module = load(name, device == "cuda")
    make, to_host = {
        "torch": (lambda array: module.as_tensor(array.copy(), device=device), lambda array: array.cpu().numpy()),
        "cupy": (lambda array: module.asarray(array), lambda array: array.get()),
        "jax": (lambda array: module.device_put(array, module.devices(device)[0]), np.asarray),
    }[name]

    def read(array):
        like = make(np.zeros(1, np.float32))
        assert (type(array), array.device) == (type(like), like.device)
        return to_host(array)

    return SimpleNamespace(name=name, make=make, read=read)


@pytest.mark.parametrize("device", ["auto", "cpu"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int8", "int32", "float64"])
def test_a_search_returns_what_came_in(library, dtype, device):
    rows = np.random.default_rng(1).integers(0, 100, (70, 9)).astype(dtype)
    index = Index.build(library.make(rows), device=device)
    distances, ids = map(library.read, index.search(library.make(rows[:20]), 3))
    assert_array_equal(ids, squared_distances(rows[:20], rows).argsort(kind="stable")[:, :3])
    assert_array_equal(distances, np.sort(squared_distances(rows[:20], rows))[:, :3])
    distances, ids = map(library.read, index.search(library.make(rows[5]), 72))
    assert (ids[0], ids[-1], distances[-1], ids.shape) == (5, -1, np.inf, (72,))
    assert library.read(index.search(library.make(rows[:0]), 2)[1]).shape == (0, 2)


def test_any_layout_is_read(library, rows):
    index = Index.build(library.make(rows.T.copy()).T)
    assert_array_equal(index.vectors(range(60)), rows)
    padded = library.make(np.pad(rows, 1))
    shifted = library.make(np.pad(rows.ravel(), (1, 0)))[1:].reshape(60, 8)
    for queries in [padded[1:-1, 1:-1], shifted]:
        assert_array_equal(library.read(index.search(queries, 1)[1])[:, 0], range(60))


def test_the_other_calls_of_an_index_return_what_came_in(library, rows):
    index = Index.build(library.make(rows[:50]), ids=library.make(np.arange(-70, -20)))
    assert_array_equal(library.read(index.add(library.make(rows[50:]), range(10))), range(10))
    _, ids = index.search(library.make(rows[49:51]), 1, allow=library.make(np.array([-21, 0])))
    assert_array_equal(library.read(ids), [[-21], [0]])
    assert_array_equal(library.read(index.vectors(ids[:, 0])), rows[49:51])
    offsets, distances, ids = map(library.read, index.search_within(library.make(rows[:2]), 0))
    assert (offsets.tolist(), distances.tolist(), ids.tolist()) == ([0, 1, 2], [0, 0], [-70, -69])
    index.calibrate(library.make(rows))
    assert_array_equal(library.read(warpline.groups(library.make(rows[[3, 4, 3]]), 0)), [0, 1, 0])
    assert (warpline.neighbors(library.make(rows), 2) != warpline.neighbors(rows, 2)).nnz == 0


@pytest.mark.parametrize("ids", [["a", "b"], [2**63, 2**64 - 2]])
def test_ids_that_no_tensor_holds_come_as_objects(library, rows, ids):
    assert Index.build(rows[:2], ids=ids).search(library.make(rows[:2]), 1)[1][:, 0].tolist() == ids


def test_a_large_id_is_never_cut_short(library, rows):
    index = Index.build(rows[:1], ids=[2**40])
    if library.name == "jax":
        with pytest.raises(OverflowError, match="jax_enable_x64"):
            index.search(library.make(rows), 1)
    else:
        assert library.read(index.search(library.make(rows), 1)[1])[0, 0] == 2**40


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_sorts_and_products_return_what_came_in(library, rows, device):
    keys, matrix = library.make(rows), random_array((5, 60), density=0.3, dtype=np.float32, rng=1)
    assert_array_equal(library.read(warpline.sort(keys, device=device)), np.sort(rows))
    assert_array_equal(library.read(warpline.argsort(keys.T, device=device)), rows.T.argsort())
    segmented = warpline.sort(keys[0], library.make(np.array([0, 3, 8])), device=device)
    assert_array_equal(library.read(segmented), [*sorted(rows[0, :3]), *sorted(rows[0, 3:])])
    top, positions = map(library.read, warpline.top_k(keys, 2, largest=False, device=device))
    assert_array_equal(top, np.sort(rows)[:, :2])
    assert_array_equal(positions, rows.argsort()[:, :2])
    assert_allclose(library.read(warpline.sparse.multiply(matrix, keys, device=device)), matrix @ rows, atol=1e-5)
    assert_array_equal(library.read(keys), rows)


def test_what_would_be_misread_is_refused(library, rows):
    index = Index.build(rows)
    for queries, error, text in [
        (np.where(rows > 2, np.nan, rows), ValueError, "NaN"),
        (rows[:, :7], ValueError, "7"),
        (rows[None], ValueError, "shape"),
        (rows.astype(np.complex64), TypeError, "complex"),
        (np.full((2, 8), 2**24 + 1, np.int32), ValueError, "f32 would round"),
    ]:
        with pytest.raises(error, match=text):
            index.search(library.make(queries))
    if library.name != "jax":
        with pytest.raises(ValueError, match="subtract each column's mean"):
            Index.build(library.make(rows.astype(np.float64) * 1e-3 + 1e6))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_index_keeps_its_own_copy_of_a_tensor_and_its_type(rows, device):
    torch = load("torch", device == "cuda")
    tensor = torch.tensor(rows, dtype=torch.bfloat16, device=device, requires_grad=True)
    index, expected = Index.build(tensor), tensor.detach().float().cpu().numpy()
    assert torch.equal(warpline.sort(tensor), tensor.sort().values)
    tensor.detach().zero_()
    assert index.stats()["element_type"] == "bf16"
    assert_array_equal(index.vectors(range(60)), expected)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_work_that_is_pending_on_the_current_stream_comes_first(name):
    module = load(name, on_gpu=True)
    rows = np.random.default_rng(1).standard_normal((20_000, 32), np.float32)
    index, on_gpu = Index.build(rows), {"torch": {"device": "cuda"}, "cupy": {}}[name]
    source, square = module.asarray(rows[:500], **on_gpu), module.ones((8192, 8192), dtype=module.float32, **on_gpu)
    index.search(source, 1, exact=True)
    stream = module.cuda.Stream() if name == "torch" else module.cuda.Stream(non_blocking=True)
    for _ in range(3):
        with module.cuda.stream(stream) if name == "torch" else stream:
            queries = module.zeros_like(source)
            stream.synchronize()
            # The product keeps the stream busy while the search is queued.
            queries += source + 0 * (square @ square)[0, 0]
            _, ids = index.search(queries, 1, exact=True)
        assert ids[:, 0].tolist() == list(range(500))


def test_a_tensor_on_a_gpu_is_not_copied_and_is_released(monkeypatch):
    torch = load("torch", on_gpu=True)
    monkeypatch.setattr(importlib.import_module("warpline._libraries").Torch, "to_host", None)
    gc.collect()
    before = torch.cuda.memory_allocated()
    rows = torch.randn(100_000, 64, device="cuda")
    index = Index.build(rows[:9], memory_limit=1 << 24)
    assert index.search(rows, 1)[1][:9, 0].tolist() == list(range(9))
    del rows
    assert torch.cuda.memory_allocated() == before


def test_k_means_returns_what_came_in(library, rows):
    found, plain = warpline.kmeans(library.make(rows), 3), warpline.kmeans(rows, 3)
    for name in ["centres", "labels", "distances"]:
        assert_array_equal(library.read(getattr(found, name)), getattr(plain, name))
    assert_array_equal(library.read(found.predict(library.make(rows))), plain.labels)
    assert_array_equal(found.predict(rows), plain.labels)
