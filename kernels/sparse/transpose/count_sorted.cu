// count_sorted: how often each index occurs in a sorted list. One thread for each item. Needs `counts` zeroed.
// A run's last item adds its end and its first subtracts its start, so no counter takes more than two atomics.
#include "common/warp.cuh"

extern "C" __global__ void count_sorted(const CountSortedParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  const u32 index = p.sorted[i];
  if (i > 0 && p.sorted[i - 1] != index) atomicAdd(p.counts + index, 0 - u32(i));
  if (i + 1 == p.n || p.sorted[i + 1] != index) atomicAdd(p.counts + index, u32(i + 1));
}
