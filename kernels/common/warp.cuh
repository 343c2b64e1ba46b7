// Warp-level primitives. Every lane of the warp must call those that exchange values.
#pragma once
#include "common/types.cuh"

constexpr u32 kWarp = 32;
constexpr u32 kAllLanes = ~0u;

__device__ inline u32 lane_id() { return threadIdx.x % kWarp; }
__device__ inline u32 warp_in_block() { return threadIdx.x / kWarp; }
__device__ inline u64 thread_in_grid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline u64 warp_in_grid() { return u64(blockIdx.x) * (blockDim.x / kWarp) + warp_in_block(); }

__device__ inline u32 ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }

// How many lanes below this one are in `mask`.
__device__ inline u32 lanes_before(u32 mask) { return __popc(mask & ((1u << lane_id()) - 1)); }

// This lane's place, if the lanes in `mask` come first and the others follow. `is_in` is this lane's bit of it.
__device__ inline u32 place_with_first(u32 mask, bool is_in) {
  const u32 before = lanes_before(mask);
  return is_in ? before : __popc(mask) + lane_id() - before;
}

// Sums over each aligned team of lanes, in a fixed order, so that all of a team get the same bits.
template <u32 kTeam = kWarp, typename T>
__device__ inline T team_sum(T value) {
#pragma unroll
  for (u32 step = kTeam / 2; step; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

// Each lane of a team has a term of every member's sum, and gets its own sum. Each round trades half of a lane's terms
// for its partner's share of the other half.
template <u32 kTeam, typename T>
__device__ inline T own_team_sum(T (&sums)[kTeam]) {
#pragma unroll
  for (u32 half = kTeam / 2; half; half /= 2) {
#pragma unroll
    for (u32 i = 0; i < half; i++) {
      const bool upper = lane_id() & half;
      sums[i] = (upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(kAllLanes, upper ? sums[i] : sums[i + half], half);
    }
  }
  return sums[0];
}

// Any result of a `__reduce_*_sync` that becomes the high half of a u64 must pass through this. NVRTC 12.4 moves it into
// the low half's register instead, unless an instruction comes between. Blocks have one dimension, so this adds 0.
__device__ inline u32 as_high_half(u32 reduced) {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 4
  reduced += threadIdx.y;
#endif
  return reduced;
}

__device__ inline u64 warp_min(u64 value) {
  const u32 high = as_high_half(__reduce_min_sync(kAllLanes, u32(value >> 32)));
  return u64(high) << 32 | __reduce_min_sync(kAllLanes, u32(value >> 32) == high ? u32(value) : ~0u);
}

__device__ inline u64 warp_max(u64 value) { return ~warp_min(~value); }
