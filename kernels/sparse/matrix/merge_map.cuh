// A matrix's stored values, seen as those of its sorted and merged form. See `MergeMap` in `matrix/merge_map.rs`.
#pragma once
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"
#include "sparse/matrix/real.cuh"

template <typename Real>
struct MergeMap {
  static constexpr u32 kLongRun = 64;
  static constexpr u32 kBatch = 8;
  const Real* values;
  Indices order;   // Null if the values are in order.
  Indices starts;  // Null if none is a duplicate.

  __device__ MergeMap(const u8* values, const u8* order, const u8* starts, u32 wide)
      : values(reinterpret_cast<const Real*>(values)), order{order, wide}, starts{starts, wide} {}

  // Whole warp. The value of a merged entry, in the lanes that want one: its duplicates, added in their stored order.
  __device__ Real sum(u64 entry, bool wanted) const {
    if (!starts.bytes) return wanted ? values[order.bytes ? order[entry] : entry] : 0;
    const u64 first = wanted ? starts[entry] : 0, end = wanted ? starts[entry + 1] : 0;
    const bool is_long = end - first > kLongRun;
    Real sum = Real(-0.0);  // Adding it changes nothing, not even the sign of a zero.
    if (!is_long) {
#pragma unroll 4
      for (u64 i = first; i < end; ++i) sum = plus(sum, values[order[i]]);
    }
    for (u32 lanes = ballot(is_long); lanes; lanes &= lanes - 1) {
      const u32 owner = __ffs(lanes) - 1;
      const Real total = long_sum(__shfl_sync(kAllLanes, first, owner), __shfl_sync(kAllLanes, end, owner));
      if (lane_id() == owner) sum = total;
    }
    return sum;
  }

  // Whole warp. The order of the additions is fixed, so the lanes share only the loads.
  __device__ Real long_sum(u64 first, u64 end) const {
    Real sum = Real(-0.0);
    for (; first < end; first += kBatch * kWarp) {
      Real batch[kBatch];
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        const u64 at = first + i * kWarp + lane_id();
        batch[i] = at < end ? values[order[at]] : Real(-0.0);
      }
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i * kWarp >= end) break;
#pragma unroll 8
        for (u32 lane = 0; lane < kWarp; ++lane) sum = plus(sum, __shfl_sync(kAllLanes, batch[i], lane));
      }
    }
    return sum;
  }
};
