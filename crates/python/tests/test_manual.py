import re
from pathlib import Path

import numpy as np
import pytest
import warpline
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from warpline.sklearn import KNeighborsTransformer

ROOT = Path(__file__).parents[3]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.filterwarnings("ignore:precomputed_knn")
def test_the_examples_run_and_their_recipes_find_the_clusters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *first, hdbscan, umap, scanpy = examples("docs/python.md")
    names = {}
    exec("".join(first), names)
    assert len(warpline.Index.open("docs.index")) == 10_000

    points, labels = make_blobs(300, 5, centers=3, cluster_std=0.3, random_state=1)
    points, labels = np.concatenate([points, points[:20]]), np.concatenate([labels, labels[:20]])
    names.update(points=points, graph=KNeighborsTransformer(n_neighbors=15).fit_transform(points))
    exec(hdbscan + umap + scanpy, names)
    assert adjusted_rand_score(labels, names["clusters"]) == 1
    assert trustworthiness(points, names["embedding"]) > 0.9
    assert adjusted_rand_score(labels, connected_components(names["cells"].obsp["connectivities"])[1]) == 1
    lengths = names["cells"].obsp["distances"].tocoo()
    assert np.allclose(lengths.data, np.linalg.norm(points[lengths.row] - points[lengths.col], axis=1), atol=1e-5)
    assert lengths.nnz >= 14 * len(points)


def test_the_readmes_example_runs(rows):
    names = {"vectors": rows, "queries": rows[:3]}
    exec(examples("README.md")[0], names)
    assert names["ids"][:, 0].tolist() == [0, 1, 2]
