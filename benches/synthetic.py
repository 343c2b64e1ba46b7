"""Write a synthetic set of 128-dimensional vectors: OUT/base.fbin and OUT/query.fbin.

Rows and queries come from one distribution, with a fixed seed.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DIM, QUERIES = 128, 10_000
Rows = NDArray[np.float32]
rng = np.random.default_rng(1)


def noise(count: int) -> Rows:
    return rng.standard_normal((count, DIM), dtype=np.float32)


def clusters(count: int, centres: int, spread: float) -> Rows:
    """Gaussian clusters whose centres are Gaussian with a spread of 1."""
    return noise(centres)[rng.integers(centres, size=count)] + np.float32(spread) * noise(count)


def with_copies(base: Rows, originals: int) -> Rows:
    """Replaces half of the rows by copies of `originals` of the others, and shuffles."""
    half = len(base) // 2
    base[half:] = base[rng.integers(min(originals, half), size=len(base) - half)]
    return base[rng.permutation(len(base))]


def read(path: Path) -> Rows:
    return np.fromfile(path, np.float32, offset=8).reshape(np.fromfile(path, "<u4", 2))


def write(path: Path, rows: Rows) -> None:
    with path.open("wb") as file:
        np.array(rows.shape, "<u4").tofile(file)
        rows.tofile(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["noise", "clusters", "copies"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--centres", type=int, default=1000, help="clusters: how many")
    parser.add_argument("--spread", type=float, default=0.02, help="clusters: the spread within one")
    parser.add_argument("--source", type=Path, help="copies: the folder of the set to start from")
    parser.add_argument("--originals", type=int, default=5000, help="copies: how many rows are copied")
    args = parser.parse_args()

    if args.kind == "copies":
        if args.source is None:
            parser.error("copies needs --source")
        base = with_copies(read(args.source / "base.fbin")[: args.rows], args.originals)
        queries = read(args.source / "query.fbin")
    else:
        make: Callable[[int], Rows] = (
            noise if args.kind == "noise" else lambda n: clusters(n, args.centres, args.spread)
        )
        queries, base = np.split(make(QUERIES + args.rows), [QUERIES])
    args.out.mkdir(parents=True, exist_ok=True)
    write(args.out / "base.fbin", base)
    write(args.out / "query.fbin", queries)


if __name__ == "__main__":
    main()
