// Prefix sums over a warp and over a block.
#pragma once
#include "common/warp.cuh"

template <typename T>
__device__ inline T warp_inclusive_sum(T value) {
#pragma unroll
  for (u32 step = 1; step < kWarp; step *= 2) {
    const T below = __shfl_up_sync(kAllLanes, value, step);
    if (lane_id() >= step) value += below;
  }
  return value;
}

template <typename T>
struct BlockSum {
  T before;  // Over the threads below this one.
  T total;
};

// Every thread must call this. It holds one barrier, and `warp_totals` may be reused only after another.
template <typename T, u32 kWarps>
__device__ inline BlockSum<T> block_exclusive_sum(T value, T (&warp_totals)[kWarps]) {
  const T inclusive = warp_inclusive_sum(value);
  if (lane_id() == kWarp - 1) warp_totals[warp_in_block()] = inclusive;
  __syncthreads();
  BlockSum<T> sum = {T(inclusive - value), 0};
#pragma unroll
  for (u32 warp = 0; warp < kWarps; ++warp) {
    const T total = warp_totals[warp];
    if (warp < warp_in_block()) sum.before += total;
    sum.total += total;
  }
  return sum;
}
