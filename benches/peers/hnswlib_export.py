"""Search an exported index with stock hnswlib, by L2: hnswlib_export.py SET_FOLDER EXPORT.

The folder holds query.fbin and truth.ibin, and `warpline build` and `warpline export` make the export of its base.fbin.
Recall is counted by id, for 10 hits. It fails unless an ef of at most 128 reaches 0.95.
"""

import sys
import time
from pathlib import Path

import hnswlib
from jobs import read_bin

K = 10
TARGET = 0.95
EFS = (16, 24, 32, 48, 64, 96, 128)


def main(folder: Path, export: Path) -> None:
    queries, truth = read_bin(folder / "query.fbin", "f4"), read_bin(folder / "truth.ibin", "u4")[:, :K]
    index = hnswlib.Index("l2", queries.shape[1])
    index.load_index(str(export))
    print(f"{folder.name}: hnswlib loaded {index.get_current_count()} rows")
    for ef in EFS:
        index.set_ef(ef)
        start = time.perf_counter()
        ids, _ = index.knn_query(queries, K)
        seconds = time.perf_counter() - start
        recall = float((ids[:, None, :] == truth[:, :, None]).any(2).mean())
        print(f"  ef {ef}: recall {recall:.4f}, {len(queries) / seconds:.0f} q/s")
    if recall < TARGET:
        sys.exit(f"the recall is under {TARGET}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
