import pickle
from pathlib import Path

import numpy as np
import pytest
import warpline
from conftest import squared_distances
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs

SIFT = Path(__file__).parents[3] / "benches/data/sift-base.u8bin"
SETS = {
    "sift": lambda: np.fromfile(SIFT, np.uint8, offset=8).reshape(-1, 128),
    "digits": lambda: load_digits().data,
    "separated": lambda: make_blobs(5000, 32, centers=100, random_state=1)[0],
    "overlapping": lambda: make_blobs(5000, 2, centers=40, cluster_std=0.4, random_state=1)[0],
    "imbalanced": lambda: make_blobs([3 + 8000 // rank**2 for rank in range(1, 41)], 16, random_state=1)[0],
    "heavy tails": lambda: np.random.default_rng(1).standard_t(2, (5000, 8)),
}


@pytest.mark.parametrize(
    "name, clusters",
    [("sift", 8), ("sift", 200), ("digits", 10), ("separated", 100), ("overlapping", 40), ("imbalanced", 40)]
    + [("heavy tails", 30)],
)
def test_the_inertia_is_within_a_percent_of_scikit_learns(name, clusters):
    rows = SETS[name]()
    theirs = KMeans(clusters, n_init=2, random_state=0).fit(rows.astype(np.float32))
    found = warpline.kmeans(rows, clusters=clusters)
    assert_allclose(found.inertia, np.square(rows - found.centres[found.labels].astype(float)).sum(), rtol=1e-5)
    assert found.inertia <= 1.01 * theirs.inertia_
    assert len(set(found.labels)) == clusters


def test_labels_are_the_nearest_centres_also_for_new_rows_and_stored_centres(rows, tmp_path):
    found = warpline.kmeans(rows[:40], 5, seed=3)
    table = squared_distances(rows, found.centres)
    assert_array_equal(found.labels, table[:40].argmin(1))
    assert_allclose(found.distances, table[:40].min(1), rtol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(rows), table.argmin(1))
    assert (found.predict(rows[50]), found.predict(rows[:0]).shape) == (table[50].argmin(), (0,))
    np.save(tmp_path / "centres.npy", found.centres)
    assert_array_equal(warpline.nearest_centres(rows, tmp_path / "centres.npy"), table.argmin(1))
    assert_array_equal(warpline.kmeans(rows[:40], 5, seed=3).centres, found.centres)


def test_from_the_same_start_the_rounds_are_scikit_learns(rows):
    theirs = KMeans(4, init=rows[:4], n_init=1, max_iter=2, tol=0).fit(rows)
    found = warpline.kmeans(rows, 4, start=rows[:4], max_rounds=2)
    assert_allclose(found.centres, theirs.cluster_centers_, atol=1e-6)
    assert found.rounds == 2


def test_cosine_goes_by_direction(rows):
    found = warpline.kmeans(rows * np.logspace(-3, 3, 60)[:, None], 4, metric="cosine")
    assert_allclose(np.linalg.norm(found.centres, axis=1), 1, rtol=1e-6)
    assert_array_equal(found.labels, (rows @ found.centres.T).argmax(1))
    assert_array_equal(found.predict(rows), found.labels)


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda rows: warpline.kmeans(rows, 61), ValueError, "at most the number of rows, 60"),
        (lambda rows: warpline.kmeans(rows, -1), ValueError, "clusters"),
        (lambda rows: warpline.kmeans(rows, 2.5), TypeError, "integer"),
        (lambda rows: warpline.kmeans(rows[0], 2), ValueError, "shape"),
        (lambda rows: warpline.kmeans(rows * np.nan, 2), ValueError, "row 0"),
        (lambda rows: warpline.kmeans(rows, 2, metric="dot"), ValueError, "l2 or cosine"),
        (lambda rows: warpline.kmeans(rows, 2, start=rows[:3]), ValueError, "3 centres for 2"),
        (lambda rows: warpline.nearest_centres(rows, rows[:, :3]), ValueError, "the centres have 3"),
    ],
)
def test_bad_input_is_named(rows, call, error, words):
    with pytest.raises(error, match=words):
        call(rows)
