// The rows of a warp's run of entries, at a cost that neither long rows nor empty ones raise by much.
#pragma once
#include "common/warp.cuh"

// The row of `entry`, which must lie in `low` to `high`.
template <typename Index, typename Offsets>
__device__ inline Index row_of_entry(Offsets offsets, u64 entry, Index low, Index high) {
  while (low < high) {
    const Index middle = high - (high - low) / 2;
    if (offsets[middle] <= entry) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// Whole warp. Puts the row of entry `(run * kItems + i) * kWarp + lane` in `rows[i]`; past the last entry, any row.
// `run_rows` comes from `run_rows.cu`. `heads` is the warp's own shared memory, with a place for each entry of the run.
template <u32 kItems, typename Index>
__device__ inline void find_entry_rows(const Index* offsets, const Index* run_rows, u64 run, Index* heads,
                                       Index (&rows)[kItems]) {
  constexpr u32 kRun = kItems * kWarp;
  const u64 first = run * kRun;
  const Index low = run_rows[run], high = run_rows[run + 1];
  if (high - low > 4 * kRun) {
    // Most of these rows are empty.
#pragma unroll 1
    for (u32 at = lane_id(); at < kRun; at += kWarp) heads[at] = row_of_entry(offsets, first + at, low, high);
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) rows[i] = heads[i * kWarp + lane_id()];
    return;
  }

  // Each row marks its first entry, and every entry takes the last mark at or before it.
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) heads[i * kWarp + lane_id()] = 0;
  __syncwarp();
#pragma unroll 2
  for (u32 step = 1 + lane_id(); step <= high - low; step += kWarp) {
    const Index start = offsets[low + step];
    if (start - first < kRun && offsets[u64(low) + step + 1] > start) heads[start - first] = step;
  }
  __syncwarp();
  u32 carried = 0;
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 head = u32(heads[i * kWarp + lane_id()]);
    const u32 so_far = ballot(head != 0) << (kWarp - 1 - lane_id());
    const u32 step = max(carried, __shfl_sync(kAllLanes, head, lane_id() - (so_far ? __clz(so_far) : 0)));
    rows[i] = low + step;
    carried = __shfl_sync(kAllLanes, step, kWarp - 1);
  }
}
