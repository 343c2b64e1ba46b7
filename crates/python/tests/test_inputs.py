import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from warpline import Index, _arrays

ROWS = np.random.default_rng(1).integers(0, 100, (30, 4))


class Tensor:
    """Offers only DLPack."""

    def __init__(self, array, device_type=1):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: (device_type, 0)


def held(vectors):
    index = Index.build(vectors)
    return index.vectors(index.ids())


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_arrays, "CHUNK_BYTES", 7 * 8 * 4)


@pytest.mark.parametrize("dtype", [*"bBhHiIlLefdg", ">f4", ">i8", ml_dtypes.bfloat16])
def test_every_numeric_type_is_read(dtype):
    assert_array_equal(held(ROWS.astype(dtype)), ROWS)


@pytest.mark.parametrize(
    "make",
    [
        np.asfortranarray,
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        lambda rows: rows[::-1].copy()[::-1],
        lambda rows: np.frombuffer(b"x" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape),
        np.ndarray.tolist,
        Tensor,
        lambda rows: Tensor(np.asfortranarray(rows)),
        lambda rows: Tensor(rows.astype(np.float64)),
        pd.DataFrame,
        lambda rows: pd.Series(list(rows)),
        lambda rows: pd.Series(rows.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float32()))),
        lambda rows: pa.array(rows.tolist()),
        lambda rows: pa.FixedSizeListArray.from_arrays(np.concatenate([rows[0], rows.ravel()]), 4)[1:],
        lambda rows: pa.chunked_array([rows[:9].tolist(), rows[9:].tolist()]),
        pl.Series,
        lambda rows: pl.Series(rows.tolist()),
    ],
)
def test_every_layout_and_container_is_read(make):
    assert_array_equal(held(make(ROWS.astype(np.float32))), ROWS)


def test_files_are_read(tmp_path):
    np.save(tmp_path / "a.npy", ROWS)
    pd.DataFrame({"embedding": list(ROWS.astype(np.float32))}).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("rows", data=ROWS)
        for source in [tmp_path / "a.npy", str(tmp_path / "a.parquet"), np.load(tmp_path / "a.npy", "r"), data]:
            assert_array_equal(held(source), ROWS)
            assert_array_equal(Index.build(ROWS).search(source, 1)[1][:, 0], range(30))


@pytest.mark.parametrize("make", [np.array, pd.Series, pd.Index, pa.array, pl.Series, iter])
def test_ids_come_in_any_container(make):
    for ids in [[5, 3], ["b", "a"]]:
        assert Index.build(ROWS[:2], ids=make(ids)).ids().tolist() == ids


@pytest.mark.parametrize(
    ("vectors", "error", "text"),
    [
        (ROWS + 1_700_000_001, ValueError, "row 0: f32 would round"),
        (ROWS * 1e-3 + 1e6, ValueError, "subtract each column's mean"),
        (ROWS[0], ValueError, r"shape \(rows, dimensions\)"),
        (ROWS * 1j, TypeError, "complex"),
        (ROWS.astype(str), TypeError, "real numbers"),
        (np.ma.masked_equal(ROWS, ROWS[0, 0]), ValueError, "masked"),
        (pa.array([[1.0], None]), ValueError, "row 1"),
        (pa.array([[1.0], [None]]), ValueError, "row 1"),
        (pd.Series([[1.0], [1.0, 2.0]]), ValueError, "row 1"),
        (pd.DataFrame({"ID": [1], "x": [0.5]}), ValueError, "'ID' would be a coordinate"),
        (pl.DataFrame({"url": ["a"], "v": [[0.5, 1.0]]}), ValueError, "column of vectors"),
        (pd.DataFrame([[1, 2], [None, 3]], dtype="Float32"), ValueError, "row 1"),
        (csr_array(ROWS), TypeError, "dense"),
        (Tensor(ROWS, device_type=8), TypeError, "neither on the host nor on a CUDA GPU"),
        ("absent.npy", FileNotFoundError, "absent.npy"),
    ],
)
def test_what_would_be_misread_is_refused(vectors, error, text):
    with pytest.raises(error, match=text):
        Index.build(vectors)


def test_a_null_in_any_column_is_no_tag_and_no_id():
    rows = np.eye(3, dtype=np.float32)
    texts = pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()])
    for column in [texts, pd.Series(["a", None, "b"]), pl.Series(["a", None, "b"])]:
        index = Index.build(rows, ids=["a", "b", "c"], tags=column)
        assert index.tags() == ["a", None, "b"]
        with pytest.raises(ValueError, match="query 1 has no tag"):
            index.search(rows, tags=column)
        assert index.delete(column[:2]) == 1
    for column in [pa.array([1, None, 2]), pd.Series([1, None, 2], dtype="Int64"), pl.Series([1, None, 2])]:
        assert Index.build(rows, tags=column).tags() == [1, None, 2]
