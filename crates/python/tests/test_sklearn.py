import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from warpline.sklearn import KNeighborsTransformer


@parametrize_with_checks([KNeighborsTransformer(n_neighbors=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", [np.asarray, csr_matrix])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_graphs_match_scikit_learns(rows, make, mode, metric):
    ours, theirs = (
        kind(n_neighbors=4, mode=mode, metric=metric)
        for kind in (KNeighborsTransformer, sklearn.neighbors.KNeighborsTransformer)
    )
    for call in (lambda model: model.fit_transform(make(rows[9:])), lambda model: model.transform(make(rows[:9]))):
        found, expected = call(ours), call(theirs)
        assert_array_equal(found.indices, expected.indices)
        assert_allclose(found.data, expected.data, atol=1e-5)


def test_each_duplicate_lists_itself_first():
    graph = KNeighborsTransformer(n_neighbors=2).fit_transform(np.ones((9, 3)))
    assert_array_equal(graph.indices[::3], range(9))


def test_the_graph_feeds_other_estimators():
    points, labels = make_blobs(300, 5, centers=3, cluster_std=0.3, random_state=1)
    ours, theirs = (
        make_pipeline(kind(n_neighbors=15), DBSCAN(eps=1.5, metric="precomputed")).fit_predict(points)
        for kind in (KNeighborsTransformer, sklearn.neighbors.KNeighborsTransformer)
    )
    assert_array_equal(ours, theirs)
    assert adjusted_rand_score(labels, ours) > 0.95
    tsne = TSNE(metric="precomputed", init="random", perplexity=5, random_state=1)
    assert trustworthiness(points, make_pipeline(KNeighborsTransformer(20), tsne).fit_transform(points)) > 0.9
