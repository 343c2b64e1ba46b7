// sample_prefixes: compares every key of one random sample with every key of another, and counts the pairs by how many
//   low digits they must drop to agree. The share of pairs that agree is a row's mean run, as a share of all the rows.
// A grid of n x n blocks compares two samples of n times `kThreads` keys.
#include "common/mix.cuh"
#include "common/warp.cuh"
#include "sort/radix/prefixes.cuh"

constexpr u32 kThreads = 128;  // Fewer than a byte can count.

extern "C" __global__ void __launch_bounds__(kThreads) sample_prefixes(const RadixSweepParams p) {
  __shared__ u64 others[kThreads];
  __shared__ u32 totals[kMostSkippedDigits + 1];
  const u64* keys = reinterpret_cast<const u64*>(p.keys ? p.keys : p.keys_out);
  const auto sample = [&](u32 side, u32 part) {
    return Rank64(p)(keys[(mix(2 * (part * kThreads + threadIdx.x) + side + 1) >> 32) * p.len >> 32]);
  };
  const u64 own = sample(0, blockIdx.x / p.sample_parts);
  others[threadIdx.x] = sample(1, blockIdx.x % p.sample_parts);
  if (threadIdx.x <= kMostSkippedDigits) totals[threadIdx.x] = 0;
  __syncthreads();

  u64 counts = 0;  // A byte for each number of digits.
  for (u32 i = 0; i < kThreads; ++i) counts += u64(1) << min((71u - __clzll(own ^ others[i])) & ~7u, 56u);
#pragma unroll
  for (u32 digits = 0; digits <= kMostSkippedDigits; ++digits) {
    const u32 sum = __reduce_add_sync(kAllLanes, u32(u8(counts >> 8 * digits)));
    if (lane_id() == 0 && sum) atomicAdd(totals + digits, sum);
  }
  __syncthreads();
  if (threadIdx.x <= kMostSkippedDigits && totals[threadIdx.x]) {
    atomicAdd(Prefixes::of(p).pairs + threadIdx.x, u64(totals[threadIdx.x]));
  }
}
