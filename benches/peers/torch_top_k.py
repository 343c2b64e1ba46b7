"""Time torch.topk: torch_top_k.py top-k LENGTH ROWS K. A time is the median of 7 warm calls, between device events."""

import sys
from statistics import median

import torch
from jobs import answer


def milliseconds(scores: torch.Tensor, k: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    scores.topk(k, largest=False)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def main(length: int, rows: int, k: int) -> None:
    scores = torch.rand(rows, length, device="cuda")
    times = [milliseconds(scores, k) for _ in range(8)]
    answer("PyTorch", torch.__version__, median(times[1:]) / 1e3)


if __name__ == "__main__":
    main(*map(int, sys.argv[2:]))
