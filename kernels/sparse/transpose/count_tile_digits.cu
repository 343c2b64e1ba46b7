// count_tile_digits: counts[digit * tiles + tile] is how many of the tile's columns have that digit, so that a scan
// gives each its place in the output. One block for each tile, with a barrier on each side of its shared counters.
#include "common/warp.cuh"

using Index = INDEX;
constexpr u32 kThreads = 256;  // One for each digit.
constexpr u32 kBatch = 8;

extern "C" __global__ void __launch_bounds__(kThreads) count_tile_digits(const CountTileDigitsParams p) {
  __shared__ u32 counters[kThreads];
  counters[threadIdx.x] = 0;
  __syncthreads();
  const u64 first = u64(blockIdx.x) * p.tile;
  const Index* columns = reinterpret_cast<const Index*>(p.columns) + first;
  const u32 count = u32(min(p.entries - first, u64(p.tile)));
  for (u32 at = threadIdx.x; at < count; at += kBatch * kThreads) {
    Index batch[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) batch[i] = at + i * kThreads < count ? columns[at + i * kThreads] : 0;
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (at + i * kThreads < count) atomicAdd(counters + (u32(batch[i] >> p.shift) & p.mask), 1u);
    }
  }
  __syncthreads();
  if (threadIdx.x > p.mask) return;
  reinterpret_cast<Index*>(p.counts)[u64(threadIdx.x) * gridDim.x + blockIdx.x] = counters[threadIdx.x];
}
