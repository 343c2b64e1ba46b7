// compact: moves the rows that `RULE` selects to the front of each strip's `to`, in order, and counts them. With a
// `split`, the other rows follow. One block for each tile, which it stages whole before it writes anything.
// Needs `states` zeroed: the count, the ticket, then the words of places.cuh, which gives ordering and progress.
#include "common/scan.cuh"
#include "common/ticket.cuh"
#include "sort/compact/moves.cuh"
#include "sort/compact/places.cuh"
#include "sort/compact/rules.cuh"

// Lists the rows of a thread's set flags.
__device__ inline void list_rows(const Tile& tile, u32 flags, u16* list) {
  for (u32 row = tile.start; flags; flags >>= 8, row += 8) {
#pragma unroll
    for (u32 i = 0; i < 8; ++i) {
      if (flags >> i & 1) *list++ = u16(row + i);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1280 / kThreads) compact(const __grid_constant__ TileParams p) {
  extern __shared__ uint4 shared[];
  __shared__ u32 warp_totals[kWarps];
  __shared__ u64 shared_tile, shared_before;

  const u32 number = u32(claim_tile(p.states + 1, shared_tile));
  const Tile tile(p, shared, number, Deal::kInRuns);
  tile.start_staging(0, p.rule_strips);
  tile.start_staging(p.rule_strips, p.strip_count);
  // A tile waits for the slowest load of all those before it, and loads that hit the L2 cache are all quick.
  if (number + p.tiles_ahead < gridDim.x) Tile(p, shared, number + p.tiles_ahead, Deal::kInRuns).prefetch_rows();
  wait_for_copies<1>();
  __syncthreads();
  const u32 flags = RULE::flags(tile) ^ (p.invert ? tile.all_flags() : 0);
  const BlockSum<u32> sum = block_exclusive_sum(u32(__popc(flags)), warp_totals);

  const Places places = {p.states + 2, p.states + 2 + gridDim.x};
  if (threadIdx.x == kWarp) places.publish(number, sum.total);
  u16* list = reinterpret_cast<u16*>(shared);
  list_rows(tile, flags, list + sum.before);
  if (p.split) list_rows(tile, flags ^ tile.all_flags(), list + sum.total + (tile.start - sum.before));
  wait_for_copies<0>();
  if (p.in_place) {
    __syncthreads();
    if (threadIdx.x == kWarp) places.vacate(number, sum.total);
  }
  if (warp_in_block() == 0) {
    const u64 before = places.look_back(number);
    if (p.in_place) places.await_vacancy(number, p.tile_rows, before, sum.total);
    if (lane_id() == 0) shared_before = before;
  }
  __syncthreads();
  const u64 before = shared_before;
  if (threadIdx.x == 0 && tile.first + tile.rows == p.rows) p.states[0] = before + sum.total;
  if (p.in_place && before + sum.total == tile.first + tile.rows) return;  // No row has moved yet.

  Move move = {tile, list, sum.total, before};
  for (u32 side = 0;; ++side) {
    for (u32 i = 0; i < p.strip_count; ++i) {
      if (p.strips.at[i].to) move.write(p.strips.at[i]);
    }
    if (side == 1 || !p.split) break;
    move.list += sum.total;
    move.count = tile.rows - sum.total;
    move.place = *p.split * p.pieces + tile.first - before;
  }
}
