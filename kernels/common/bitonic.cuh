// A bitonic sort over a warp. It is not stable: items that tie must be identical.
// An item has `a < b` and `a.from_lane_xor(mask)`.
#pragma once
#include "common/warp.cuh"

// Whole warp. Sorts ascending, with rank `i * kWarp + lane` in `items[i]`. `kItems` is a power of two.
template <u32 kItems, typename Item>
__device__ inline void warp_sort(Item (&items)[kItems]) {
#pragma unroll
  for (u32 run = 2; run <= kItems * kWarp; run *= 2) {
#pragma unroll
    for (u32 step = kItems * kWarp / 2; step; step /= 2) {
      if (step >= run) continue;
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        const bool ascending = ((i * kWarp + lane_id()) & run) == 0;
        const Item own = items[i];
        if (step < kWarp) {
          const Item other = own.from_lane_xor(step);
          const bool wants_lower = ((lane_id() & step) == 0) == ascending;
          if ((other < own) == wants_lower) items[i] = other;
        } else if (const u32 j = i ^ (step / kWarp); i < j && (items[j] < own) == ascending) {
          items[i] = items[j];
          items[j] = own;
        }
      }
    }
  }
}
