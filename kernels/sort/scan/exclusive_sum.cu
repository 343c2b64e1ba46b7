// exclusive_sum: out[i] = input[0] + ... + input[i-1], wrapping. One block for each tile.
// Needs `states` zeroed: the ticket, then the tiles' sums. See look_back.cuh for ordering and progress.
#include "common/look_back.cuh"
#include "common/scan.cuh"

using Number = NUMBER;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kTile = kThreads * kItems;
static_assert(kItems % 2 == 1, "an odd stride keeps the threads' runs in different banks");

extern "C" __global__ void __launch_bounds__(kThreads) exclusive_sum(const ScanParams p) {
  __shared__ Number staged[kTile];
  __shared__ Number warp_totals[kThreads / kWarp];
  __shared__ Number earlier_tiles;
  __shared__ u64 shared_tile;

  const u64 tile = claim_tile(p.states, shared_tile);
  const u64 first = tile * kTile;
  const u32 count = p.n - first < kTile ? u32(p.n - first) : kTile;
  const Number* input = reinterpret_cast<const Number*>(p.input) + first;
  Number* out = reinterpret_cast<Number*>(p.out) + first;

  Number items[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 at = i * kThreads + threadIdx.x;
    items[i] = at < count ? input[at] : 0;
  }
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) staged[i * kThreads + threadIdx.x] = items[i];
  __syncthreads();

  Number own = 0;
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) own += items[i] = staged[threadIdx.x * kItems + i];
  const BlockSum<Number> sum = block_exclusive_sum(own, warp_totals);
  if (warp_in_block() == 0) {
    const Number before = TileSums<Number>{p.states + 1}.look_back(tile, sum.total);
    if (lane_id() == 0) earlier_tiles = before;
  }

  Number running = sum.before;
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    staged[threadIdx.x * kItems + i] = running;
    running += items[i];
  }
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 at = i * kThreads + threadIdx.x;
    if (at < count) out[at] = earlier_tiles + staged[at];
  }
}
