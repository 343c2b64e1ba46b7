"""Time pyarrow's reading of Parquet: pyarrow_read.py FOLDER.

If the folder is new, it first writes 1 GB of random vectors there, as 8 shards with a column `id`. A time is the least
of 3 reads into a table. Ours is `cargo run --release -p warpline-io --features parquet --example read_time FOLDER id`.
"""

import sys
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

SHARDS, ROWS, DIM = 8, 81_400, 384


def write(folder: Path) -> None:
    folder.mkdir(parents=True)
    for shard in range(SHARDS):
        values = np.random.default_rng(shard).standard_normal(ROWS * DIM, "f4")
        vectors = pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype="i4") * DIM, values)
        table = pa.table({"id": shard * ROWS + np.arange(ROWS), "vector": vectors})
        parquet.write_table(table, folder / f"part-{shard}.parquet")


def main(folder: Path) -> None:
    if not folder.exists():
        write(folder)
    print(
        f"pyarrow {pa.__version__}: {min(timeit.repeat(lambda: parquet.read_table(folder), number=1, repeat=3)):.3f} s"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
