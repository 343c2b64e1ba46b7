"""Time a round of Flash-KMeans on f16: flash_kmeans_rounds.py kmeans SET_FOLDER CLUSTERS.

It starts from the first rows. A round takes the difference between runs of 1 and of 11 rounds, over 10, and each of
those is the median of 3 synchronised calls after a first. Its own choice of kernel shapes is tried, then its autotuner.
"""

import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np
import torch
from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid
from jobs import answer, read_base

TIMED_ROUNDS = 10


def timed(rows: torch.Tensor, clusters: int, rounds: int, use_heuristic: bool) -> tuple[float, torch.Tensor]:
    """The seconds, and the centres."""
    times = []
    for _ in range(4):
        first = rows[None, :clusters].clone()
        torch.cuda.synchronize()
        start = time.perf_counter()
        _, centres, _ = batch_kmeans_Euclid(rows[None], clusters, rounds, 0.0, first, use_heuristic=use_heuristic)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return median(times[1:]), centres[0].float()


def main(folder: Path, clusters: int) -> None:
    rows = torch.from_numpy(np.array(read_base(folder))).cuda()
    # It holds squared lengths as halves, so the rows are brought to a length of about 1.
    scale = 2.0 ** round(float(rows[0].float().norm().log2()))
    rows = (rows / scale).half()
    for use_heuristic in (True, False):
        (short, _), (long, centres) = (timed(rows, clusters, rounds, use_heuristic) for rounds in (1, 1 + TIMED_ROUNDS))
        nearest = [torch.cdist(part.float(), centres).amin(1) for part in rows.split(1 << 16)]
        inertia = float(torch.cat(nearest).double().square().sum()) * scale**2
        note = f"{'heuristic' if use_heuristic else 'autotuned'}; inertia {inertia:.5e}, {long:.3f} s"
        answer("Flash-KMeans", version("flash-kmeans"), (long - short) / TIMED_ROUNDS, note=note)


if __name__ == "__main__":
    main(Path(sys.argv[2]), int(sys.argv[3]))
