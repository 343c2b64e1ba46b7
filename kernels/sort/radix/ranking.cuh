// A block's stable ranking of its keys by one digit, in three steps with a barrier after each:
// every warp counts its digits, the counts become starting ranks, and every warp hands out ranks from those.
// Each warp holds a run of the keys, so that the order of warp, item and lane is that of position.
#pragma once
#include "common/ptx.cuh"
#include "common/scan.cuh"
#include "sort/radix/digits.cuh"

// Whole warp. The lanes that have the same digit as this one.
__device__ inline u32 lanes_with_digit(u32 digit) {
  // The complement as a multiply-add, which leaves the busy logic unit alone. Blocks have one dimension.
  const u32 minus_one = 0u - blockDim.y;
  u32 agree[kDigitBits];
#pragma unroll
  for (u32 bit = 0; bit < kDigitBits; ++bit) {
    const bool set = opaque(digit & 1u << bit);
    agree[bit] = ballot(set);
    if (!set) agree[bit] = agree[bit] * minus_one + minus_one;
  }
  return (agree[0] & agree[1] & agree[2]) & (agree[3] & agree[4] & agree[5]) & (agree[6] & agree[7]);
}

template <u32 kWarps>
struct Ranking {
  static_assert(kWarps * kWarp >= kDigits, "each digit needs a thread");

  u32 counters[kWarps][kDigits];
  u32 warp_totals[kDigits / kWarp];

  // Whole warp.
  __device__ void clear() {
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < kDigits / kWarp; ++i) counters[warp_in_block()][i * kWarp + lane_id()] = 0;
    __syncwarp();
  }

  __device__ void count(u32 digit) { atomicAdd(&counters[warp_in_block()][digit], 1u); }

  // The block's count of digit `threadIdx.x`.
  __device__ u32 total() const {
    u32 total = 0;
    if (threadIdx.x < kDigits) {
#pragma unroll
      for (u32 warp = 0; warp < kWarps; ++warp) total += counters[warp][threadIdx.x];
    }
    return total;
  }

  // Every thread must call this, with its `total`. Returns the first rank of digit `threadIdx.x`. It holds a barrier.
  __device__ u32 start_ranks(u32 total) {
    u32 start = 0;
    if (threadIdx.x < kDigits) {
      start = warp_inclusive_sum(total) - total;
      if (lane_id() == kWarp - 1) warp_totals[warp_in_block()] = start + total;
    }
    __syncthreads();
    if (threadIdx.x < kDigits) {
      start += __reduce_add_sync(kAllLanes, lane_id() < warp_in_block() ? warp_totals[lane_id()] : 0);
      u32 rank = start;
#pragma unroll
      for (u32 warp = 0; warp < kWarps; ++warp) {
        const u32 count = counters[warp][threadIdx.x];
        counters[warp][threadIdx.x] = rank;
        rank += count;
      }
    }
    return start;
  }

  __device__ u32 rank_in_any_order(u32 digit) { return atomicAdd(&counters[warp_in_block()][digit], 1u); }

  // Whole warp, for the digits that it counted and in order of position.
  __device__ u32 rank(u32 digit) {
    u32& next = counters[warp_in_block()][digit];
    const u32 peers = lanes_with_digit(digit);
    const u32 last_peer = 31 - __clz(peers), before = lanes_before(peers);
    const u32 first = lane_id() == last_peer ? atomicAdd(&next, before + 1) : 0;
    return __shfl_sync(kAllLanes, first, last_peer) + before;
  }
};
