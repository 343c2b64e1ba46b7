import pickle

import numpy as np
import pytest
from conftest import squared_distances
from numpy.testing import assert_allclose, assert_array_equal
from warpline import Index

IDS = {
    "plain": list(range(100, 160)),
    "negative": list(range(-60, 60, 2)),
    "large": [2**63 + at if at % 2 else at for at in range(60)],
    "text": [f"é {at}" for at in range(60)],
}


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
def test_hits_are_those_of_brute_force(rows, metric):
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    table = {"l2": squared_distances(rows, rows), "cosine": 1 - unit @ unit.T, "dot": rows @ rows.T}[metric]
    expected = np.argsort(-table if metric == "dot" else table)[:, :5]
    index = Index.build(rows, metric)
    distances, ids = index.search(rows, 5)
    assert (distances.dtype, ids.dtype, index.metric, index.dim, len(index)) == (np.float32, np.int64, metric, 8, 60)
    assert_array_equal(ids, expected)
    assert_allclose(distances, np.take_along_axis(table, expected, 1), atol=1e-5)
    for one, shape in [(rows[3], (5,)), (rows[3:4], (1, 5)), (rows[3].tolist(), (5,))]:
        assert_array_equal(index.search(one, 5)[1], expected[3].reshape(shape), strict=True)


def test_a_graph_reaches_the_recall():
    random = np.random.default_rng(2)
    data = (random.standard_normal((20_300, 6)) @ random.standard_normal((6, 32))).astype(np.float32)
    index, queries = Index.build(data[300:]), data[:300]
    index.calibrate(queries)
    found, truth = index.search(queries, 10, recall=0.95)[0], index.search(queries, 10, exact=True)[0]
    assert (found <= truth[:, -1:]).mean() >= 0.94
    assert index.stats()["audited_recall"] >= 0.94


@pytest.mark.parametrize("kind", IDS)
def test_ids_survive_every_call(rows, kind, tmp_path):
    ids = IDS[kind]
    index = Index.build(rows[:40], ids=ids[:40])
    assert index.add(rows[40:], ids[40:]).tolist() == ids[40:]
    assert index.delete([ids[0], ids[0]]) == 1
    index.save(tmp_path / "a.index")
    for copy in [index, Index.open(tmp_path / "a.index"), pickle.loads(pickle.dumps(index))]:
        assert copy.ids().tolist() == copy.search(rows[1:], 1)[1][:, 0].tolist() == ids[1:]
        assert copy.search_within(rows[1:], 0)[2].tolist() == ids[1:]
        assert_array_equal(copy.vectors([ids[50], ids[2]]), rows[[50, 2]])
        distances, found = copy.search(rows[7], 3, allow={ids[7], ids[0]})
        assert found.tolist() == [ids[7], *[None if kind == "text" else -1] * 2]
        assert distances.tolist() == [0, np.inf, np.inf]
        assert copy.search(rows[9], 1, allow=found)[1].tolist() == [ids[7]]
        with pytest.raises(KeyError) as unknown:
            copy.vectors([ids[1], ids[0]])
        assert unknown.value.args == (ids[0],)


def test_rows_without_ids_are_numbered_and_replaced_rows_keep_theirs(rows):
    index = Index.build(rows[:0])
    assert index.add(rows[:2]).tolist() + index.add(rows[2:3]).tolist() == [0, 1, 2]
    assert index.search(rows[:0], 2)[1].shape == (0, 2)
    assert index.search(rows[0], 1, allow=[])[1].tolist() == [-1]
    named = Index.build(rows[:2], ids=["a", "b"])
    named.add(rows[5:6], ["a"])
    assert_array_equal(named.vectors(["a", "b"]), rows[[5, 1]])


def test_a_range_search_lists_each_querys_hits(rows):
    offsets, distances, ids = Index.build(rows).search_within(rows[:9], 7.5)
    for query, table in enumerate(squared_distances(rows[:9], rows)):
        own = slice(*offsets[query : query + 2])
        assert_array_equal(ids[own], np.argsort(table)[: (table <= 7.5).sum()])
        assert_allclose(distances[own], table[ids[own]], rtol=1e-6)


@pytest.mark.parametrize("kind", IDS)
def test_an_empty_index_takes_any_kind_of_id(rows, kind):
    index = Index.build(rows[:0], ids=[])
    index.add(rows, IDS[kind])
    assert index.ids().tolist() == IDS[kind]


def test_saving_replaces_only_an_index(rows, tmp_path):
    np.save(tmp_path / "a.npy", rows)
    index = Index.build(tmp_path / "a.npy")
    with pytest.raises(FileExistsError, match="not an index"):
        index.save(tmp_path / "a.npy")
    assert_array_equal(np.load(tmp_path / "a.npy"), rows)
    for _ in range(2):
        index.save(tmp_path / "a.index")


def test_a_folder_is_mapped_and_changed_in_place(rows, tmp_path):
    Index.build(rows[:40], ids=IDS["text"][:40]).save(f"{tmp_path}/index/")
    index = Index.open(tmp_path / "index", device="cpu", temp_folder=tmp_path)
    assert index.stats()["placements"] == ["file"]
    index.delete(IDS["text"][:1])
    index.save(tmp_path / "index")
    assert not any(rows[0].tobytes() in file.read_bytes() for file in (tmp_path / "index").iterdir())
    for copy in [Index.open(tmp_path / "index"), pickle.loads(pickle.dumps(index))]:
        assert copy.search(rows[1:40], 1)[1][:, 0].tolist() == IDS["text"][1:40]


def test_queries_may_be_alike_or_alone(rows):
    index, query = Index.build(rows), rows[4].astype(np.float64)
    assert index.search([query, query + 1e-11], 1, exact=1)[1].tolist() == [[4], [4]]
    assert index.search_within(query, 0)[2].tolist() == [4]


def test_an_index_keeps_its_own_copy(rows):
    queries = rows.copy()
    index = Index.build(rows)
    rows[:] = np.nan
    assert_array_equal(index.search(queries, 1)[1][:, 0], range(60))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda index, rows: index.search(rows[:, :3]), ValueError, "dimension"),
        (lambda index, rows: index.search(rows * np.nan), ValueError, "row 0"),
        (lambda index, rows: index.search(rows, 0), ValueError, "k "),
        (lambda index, rows: index.search(rows, -1), ValueError, "k must"),
        (lambda index, rows: index.search(rows, 2**50), MemoryError, "bytes|iB"),
        (lambda index, rows: index.search(rows, recall=2), ValueError, "recall"),
        (lambda index, rows: index.search(rows, allow=rows[:, 0] > 0), TypeError, "flatnonzero"),
        (lambda index, rows: index.delete(["1"]), TypeError, "are integers"),
        (lambda index, rows: index.delete([1, "1"]), TypeError, "all integers or all strings"),
        (lambda index, rows: index.delete([1.0]), TypeError, "all integers"),
        (lambda index, rows: index.delete("12"), TypeError, "must be a list"),
        (lambda index, rows: index.delete([-2, 2**63]), ValueError, "int64"),
        (lambda index, rows: index.delete([1, np.nan]), TypeError, "id 1 is nan"),
        (lambda index, rows: Index(rows), TypeError, "Index.build"),
        (lambda index, rows: Index.build(rows[:2], ids=[-1, 0]), ValueError, "missing hit"),
        (lambda index, rows: Index.build(rows[:2], ids=[-2, -2]), ValueError, "id -2 is repeated"),
        (lambda index, rows: index.add(rows, range(60)), TypeError, "without ids"),
        (lambda index, rows: Index.build(rows, ids=["a"] * 60), ValueError, "also at position 0"),
        (lambda index, rows: Index.build(rows, ids=[1]), ValueError, "60"),
        (lambda index, rows: Index.build(rows, "manhattan"), ValueError, "l2, cosine, dot or hamming"),
        (lambda index, rows: Index.build(rows, device="cuda:999"), RuntimeError, "driver|999"),
        (lambda index, rows: Index.build(rows, memory_limit=100), MemoryError, "limit"),
        (
            lambda index, rows: Index.open("absent.index"),
            FileNotFoundError,
            "No such file or directory: 'absent.index'",
        ),
        (lambda index, rows: Index.open(__file__), ValueError, "not a Warpline index"),
        (lambda index, rows: index.save("absent/a.index"), FileNotFoundError, "absent"),
    ],
)
def test_bad_input_raises_a_built_in_exception(rows, call, error, text):
    index = Index.build(rows)
    with pytest.raises(error, match=text):
        call(index, rows)
    assert len(index) == 60


def test_a_prepared_filter_follows_the_index(rows):
    index = Index.build(rows[:3], ids=[10, 11, 12])
    allowed = index.filter([11, 13])
    assert index.search(rows[3], 2, allow=allowed)[1].tolist() == [11, -1]
    index.add(rows[3:4], [13])
    assert index.search(rows[3], 2, allow=allowed)[1].tolist() == [13, 11]


def test_hamming_counts_packed_bits(rows):
    bits = np.tile(rows > 0, 2)[:, :13]
    packed, table = np.packbits(bits, axis=1), (bits[:, None] != bits).sum(2)
    index = Index.build(packed, "hamming")
    distances, ids = index.search(packed, 5)
    assert_array_equal(ids, table.argsort(kind="stable")[:, :5])
    assert_array_equal(distances, np.sort(table)[:, :5])
    assert_array_equal(index.search(packed[7], 5)[1], ids[7])
    assert_array_equal(index.vectors([7, 3]), packed[[7, 3]], strict=True)
    for floats in [packed.astype(np.float32), packed[0].astype(np.float32)]:
        with pytest.raises(ValueError, match="packed into u8"):
            index.search(floats)
    with pytest.raises(ValueError, match="packbits"):
        Index.build(rows, "hamming")
    with pytest.raises(ValueError, match="not booleans"):
        index.search(bits[:, :2])


@pytest.mark.parametrize("effort", [{"probes": 99}, {"beam": 60}, {"method": "ivf"}, {"method": "Graph"}])
def test_a_method_or_its_effort_can_be_stated(rows, effort):
    index = Index.build(rows)
    assert index.search(rows, 1, **effort)[1][:, 0].tolist() == list(range(60))
    assert index.search_within(rows, 0, **effort)[2].tolist() == list(range(60))
    with pytest.raises(ValueError, match="at most one"):
        index.search(rows, exact=True, **effort)


def test_the_degree_can_be_stated(rows):
    assert Index.build(rows, degree=4).stats()["bytes"] < Index.build(rows).stats()["bytes"]
    with pytest.raises(ValueError, match="degree"):
        Index.build(rows, degree=1)
