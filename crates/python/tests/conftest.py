import numpy as np
import pytest


@pytest.fixture
def rows():
    return np.random.default_rng(1).standard_normal((60, 8)).astype(np.float32)


def squared_distances(queries, rows):
    return ((queries.astype(np.float64)[:, None] - rows.astype(np.float64)) ** 2).sum(2)
