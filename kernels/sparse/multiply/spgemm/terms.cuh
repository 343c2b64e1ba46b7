// The terms of a sparse product: entry (i, k) of A times each entry of row k of B. Every cell adds its terms in the order
// of A's entries. See `multiply/spgemm/cuda/mod.rs`.
#pragma once
#include "common/scan.cuh"
#include "sparse/matrix/indices.cuh"

constexpr u32 kNoColumn = ~0u;

// The first position in `low` to `high` at which `is_before` is false, or `high`.
template <typename Position, typename IsBefore>
__device__ inline Position partition_point(Position low, Position high, IsBefore is_before) {
  while (low < high) {
    const Position middle = low + (high - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Some of B's entries, side by side.
struct Run {
  u64 first;
  u32 count;
};

// The two patterns, from any parameter struct that names them.
struct Factors {
  Indices a_offsets, a_columns, b_offsets;
  const u32* b_columns;

  template <typename Params>
  __device__ explicit Factors(const Params& p)
      : a_offsets{p.a_offsets, p.wide}, a_columns{p.a_columns, p.wide}, b_offsets{p.b_offsets, p.wide}, b_columns(p.b_columns) {}

  // The row of B that an entry of A multiplies. It is empty from `end` on.
  __device__ Run run_of(u64 entry, u64 end) const {
    if (entry >= end) return {};
    const u64 row = a_columns[entry], first = b_offsets[row];
    return {first, u32(b_offsets[row + 1] - first)};
  }
};

// A run from each lane, laid end to end, so that the warp takes 32 terms at a time whatever their lengths.
struct Terms {
  u32 count;
  u32 start;  // Of this lane's run, or ~0 if it is empty.
  u32 slot;   // Of this lane's run, among those that are not empty.
  u64* shifts;

  // Whole warp. `shifts` is the warp's own shared memory. The runs must have fewer than 2^31 entries together.
  __device__ Terms(Run run, u64 (&shifts)[kWarp]) : shifts(shifts) {
    const u32 end = warp_inclusive_sum(run.count);
    count = __shfl_sync(kAllLanes, end, kWarp - 1);
    start = run.count ? end - run.count : ~0u;
    slot = lanes_before(ballot(run.count));
    __syncwarp();
    if (run.count) shifts[slot] = run.first - start;
    __syncwarp();
  }

  struct Term {
    bool exists;
    u32 slot;
    u64 entry;   // Of B.
    u32 starts;  // The lanes at which a run starts. The same in all.
  };

  // Whole warp. Term `first + lane`.
  __device__ Term at(u32 first) const {
    const u32 starts = __reduce_or_sync(kAllLanes, start >= first && start - first < kWarp ? 1u << (start - first) : 0);
    const u32 slot = __popc(ballot(start < first)) + __popc(starts << (kWarp - 1 - lane_id())) - 1;
    const u32 term = first + lane_id();
    return {term < count, slot, term < count ? shifts[slot] + term : 0, starts};
  }

  // Whole warp. The columns of the next `kBatch * 32` terms, or kNoColumn.
  template <u32 kBatch>
  __device__ void columns_at(u32 first, const u32* b_columns, u32 (&columns)[kBatch]) const {
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const Term term = at(first + i * kWarp);
      columns[i] = term.exists ? b_columns[term.entry] : kNoColumn;
    }
  }
};

// Whole warp. Reserves `count` slots of a list for this lane, and returns the first. The order of a list never matters.
__device__ inline u64 reserve_slots(u64* length, u32 count) {
  const u32 end = warp_inclusive_sum(count);
  u64 first = 0;
  if (lane_id() == kWarp - 1 && end > 0) first = atomicAdd(length, u64(end));
  return __shfl_sync(kAllLanes, first, kWarp - 1) + end - count;
}
