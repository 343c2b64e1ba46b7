import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import squared_distances
from numpy.testing import assert_array_equal
from warpline import Index


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pd.Categorical, pa.array])
@pytest.mark.parametrize("names", [[7, -1, 2**40], ["a", "", "A"]])
def test_each_query_finds_only_rows_of_its_tag(rows, make, names):
    tags, asked = [names[row % 3] for row in range(60)], [names[row % 2] for row in range(60)]
    index = pickle.loads(pickle.dumps(Index.build(rows, tags=make(tags))))
    distances = np.where(np.array(asked)[:, None] == np.array(tags), squared_distances(rows, rows), np.inf)
    assert_array_equal(index.search(rows, 3, tags=make(asked))[1], distances.argsort()[:, :3])
    assert index.tags() == tags


def test_one_tag_stands_for_all_and_none_for_no_tag(rows):
    index = Index.build(rows[:2], ids=["a", "b"], tags=[None, 2**64 - 1])
    index.add(rows[2:4], ["c", "d"], tags=5)
    assert index.tags() == [None, 2**64 - 1, 5, 5]
    assert sorted(index.search(rows[0], 2, tags=5)[1]) == ["c", "d"]
    assert index.search(rows[[0, 0, 0]], 1, tags=[None, 2**64 - 1, 6])[1][:, 0].tolist() == ["a", "b", None]


def test_each_query_may_have_its_own_filter(rows):
    index = Index.build(rows)
    assert index.search(rows[:3], 1, allow=[index.filter([9]), None, index.filter([])])[1].tolist() == [[9], [1], [-1]]


def test_tags_that_would_be_misread_are_refused(rows):
    index = Index.build(rows[:2], tags=["1", "2"])
    for call, error, text in [
        (lambda: Index.build(rows, tags=[1]), ValueError, "number 1, and the vectors 60"),
        (lambda: Index.build(rows[:2], tags=[1, "1"]), TypeError, "all integers or all strings"),
        (lambda: Index.build(rows[:2], tags=pd.Series([1, None])), TypeError, "not 1.0"),
        (lambda: Index.build(rows).search(rows, tags=1), ValueError, "no row has one"),
        (lambda: index.search(rows, tags=1), ValueError, "1 is an integer among text"),
        (lambda: index.search(rows, tags=["1"]), ValueError, "for each of 60 queries"),
        (lambda: index.search(rows[:2], tags=pa.array(["1", None])), ValueError, "query 1 has no tag"),
        (lambda: index.add(rows), TypeError, "give each new row one"),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert len(index) == 2


def test_what_could_be_misread_as_tags_or_filters_is_refused():
    rows = np.eye(2, dtype=np.float32)
    index = Index.build(rows, tags=[5, 6])
    for error, words, options in [
        (TypeError, "not a dict", {"tags": {5: "a", 6: "b"}}),
        (TypeError, "no order", {"tags": {5, 6}}),
        (TypeError, "not 1.0", {"tags": 1.0}),
        (ValueError, "as a string", {"tags": 2**200}),
        (ValueError, "allow=None", {"allow": [None, None]}),
        (TypeError, "index.filter", {"allow": [[0], [1]]}),
        (TypeError, "mixes", {"allow": [index.filter([0]), [1]]}),
    ]:
        with pytest.raises(error, match=words):
            index.search(rows, **options)
    with pytest.raises(TypeError, match="no order"):
        Index.build(rows, ids={"a", "b"})
    assert index.search(rows, 1, tags=np.array(6))[1].tolist() == [[1], [1]]


def test_tags_can_be_set_later_and_follow_a_compaction_and_a_merge():
    rows = np.eye(3, dtype=np.float32)
    index = Index.build(rows)
    index.set_tags(["a", "b", "c"])
    index.delete([0])
    assert (index.compact().tolist(), index.ids().tolist(), index.stats()["deleted_rows"]) == ([1, 2], [0, 1], 0)
    merged = Index.merge([index, Index.build(rows[:1], tags="b")])
    assert merged.tags() == ["b", "c", "b"]
    assert merged.search(rows[0], 2, tags="b")[1].tolist() == [2, 0]
