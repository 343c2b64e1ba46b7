"""The benchmarks' Python programs, on small files in the layouts of ann-benchmarks and VIBE."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import cdist

PEERS = Path(__file__).parents[3] / "benches/peers"
ORACLES = {"euclidean": "euclidean", "angular": "cosine", "cosine": "cosine", "normalized": "cosine"}


def write_set(folder, distance, dtype=np.float32, dim=8):
    rng = np.random.default_rng(1)
    # Lengths that differ tell the metrics apart.
    rows = ((rng.random((450, dim)) - (dtype != np.uint8) / 2) * rng.uniform(50, 250, (450, 1))).astype(dtype)
    if distance == "normalized":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    train, test = rows[:400], rows[400:]
    distances = cdist(test, train, ORACLES[distance]) if distance in ORACLES else -test @ train.T
    with h5py.File(folder / "set.hdf5", "w") as file:
        file.attrs["distance"] = distance
        file.update(
            train=train, test=test, neighbors=distances.argsort()[:, :100], distances=np.sort(distances)[:, :100]
        )
    return folder / "set.hdf5"


def run(program, *arguments):
    return subprocess.run([sys.executable, PEERS / program, *arguments], capture_output=True, text=True)


def answers(program, *arguments):
    done = run(program, *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    "distance, dtype",
    [("euclidean", np.uint8), ("angular", np.float64), ("cosine", np.int8), ("normalized", "f4"), ("ip", "f4")],
)
def test_the_package_finds_a_files_neighbors_and_those_of_its_folders(tmp_path, distance, dtype):
    paths = [write_set(tmp_path, distance, dtype)]
    for rows in ["400", "300"] if distance == "ip" else []:
        paths.append(tmp_path / rows)
        assert answers("vector_set.py", paths[0], paths[-1], rows) == []
        assert (paths[-1] / "truth.ibin").exists() == (rows == "400")
    for path in paths:
        found = answers("warpline_package.py", "--quick", path)
        assert len(found) >= 4 and all(answer["is_right"] and answer["recall"] > 0.9 for answer in found)


def test_hits_that_are_not_the_files_neighbors_are_wrong(tmp_path):
    with h5py.File(path := write_set(tmp_path, "euclidean"), "r+") as file:
        file.attrs["distance"] = "ip"
        file["neighbors"][:] = np.argmax(file["test"][:] @ file["train"][:].T, axis=1)[:, None]
    assert {answer["is_right"] for answer in answers("warpline_package.py", "--quick", path)} == {False}


def test_another_distance_is_refused(tmp_path):
    assert "the distance 'hamming'" in run("warpline_package.py", write_set(tmp_path, "hamming")).stderr


def test_faiss_reaches_each_recall(tmp_path):
    found = answers("faiss_search.py", "batch", write_set(tmp_path, "angular", dim=7))
    assert {answer["part"] for answer in found} == {"0.90", "0.95", "0.99", "build"}
    assert all(answer["recall"] >= float(answer["part"]) for answer in found if answer["part"] != "build")
