// Compensated summation, whose accuracy does not depend on the number of terms.
#pragma once
#include "common/warp.cuh"

struct CompensatedSum {
  f64 high = 0, low = 0;

  // Knuth's two-sum.
  __device__ void add(f64 term) {
    const f64 sum = __dadd_rn(high, term), taken = sum - high;
    low += (high - (sum - taken)) + __dsub_rn(term, taken);
    high = sum;
  }

  // Whole warp. Every lane gets the same bits.
  __device__ void join_lanes() {
    for (u32 step = kWarp / 2; step; step /= 2) {
      low += __shfl_xor_sync(kAllLanes, low, step);
      add(__shfl_xor_sync(kAllLanes, high, step));
    }
  }

  __device__ f64 value() const { return isfinite(high) ? high + low : high; }
  // What `value` rounded away.
  __device__ f64 rest() const { return low - (value() - high); }
};

// Whole warp. No lane's value is negative, so the order of their bits is theirs.
__device__ inline f64 greatest_of_lanes(f64 value) {
  return __longlong_as_double(i64(warp_max(u64(__double_as_longlong(value)))));
}
