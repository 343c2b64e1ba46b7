"""Time torch.topk on the shapes of the top-k benchmark: the median of 7 calls between device events, after a first."""

from statistics import median

import torch

SHAPES = ((10_000, 10_000, 10), (1000, 100_000, 100), (100, 1_000_000, 1000), (1, 1 << 27, 100))


def milliseconds(scores: torch.Tensor, k: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    scores.topk(k, largest=False)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def main() -> None:
    for rows, length, k in SHAPES:
        scores = torch.rand(rows, length, device="cuda")
        times = [milliseconds(scores, k) for _ in range(8)]
        print(f"{f'top-k {rows} x {length}, k {k}':44} {median(times[1:]):10.3f} ms")


if __name__ == "__main__":
    main()
