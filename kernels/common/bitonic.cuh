// Bitonic sorts over a warp and over a block. They are not stable: items that tie must be identical.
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

// Every thread must call this. Sorts `count` items of shared memory, which `items` reaches by `get` and `set`.
// A barrier must come before it, and it leaves the result visible to the whole block.
// Every exchange moves the lower item down, so the places past `count` act as padding without being touched.
template <typename Items>
__device__ inline void block_sort(Items& items, u32 count) {
  for (u32 run = 2; run / 2 < count; run *= 2) {
    for (u32 step = run / 2; step; step /= 2) {
      for (u32 pair = threadIdx.x; pair < count; pair += blockDim.x) {
        const u32 low = 2 * pair - (pair & (step - 1));
        const u32 high = low ^ (step == run / 2 ? run - 1 : step);
        if (high >= count) continue;
        const auto first = items.get(low), second = items.get(high);
        if (second < first) {
          items.set(low, second);
          items.set(high, first);
        }
      }
      __syncthreads();
    }
  }
}
