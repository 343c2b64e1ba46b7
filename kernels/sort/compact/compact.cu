// compact: moves the rows that `RULE` selects to the front of each array's `to`, in order, and counts them. With a
// `split`, the other rows follow. One block for each tile, which it stages whole before it writes anything.
// Needs `states` zeroed: the count, the ticket, then the words of look_back.cuh, which gives ordering and progress.
#include "common/scan.cuh"
#include "common/ticket.cuh"
#include "sort/compact/scatter.cuh"
#include "sort/compact/look_back.cuh"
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
  const Tile tile(p, shared, number, Arrangement::kBlocked);
  tile.start_staging(0, p.rule_arrays);
  tile.start_staging(p.rule_arrays, p.array_count);
  // A tile waits for the slowest load of all those before it, and loads that hit the L2 cache are all quick.
  if (number + p.tiles_ahead < gridDim.x) {
    Tile(p, shared, number + p.tiles_ahead, Arrangement::kBlocked).prefetch_rows();
  }
  wait_for_copies<1>();
  __syncthreads();
  const u32 flags = RULE::flags(tile) ^ (p.invert ? tile.all_flags() : 0);
  const BlockSum<u32> sum = block_exclusive_sum(u32(__popc(flags)), warp_totals);

  const TileStates tile_states = {p.states + 2, p.states + 2 + gridDim.x};
  if (threadIdx.x == kWarp) tile_states.publish(number, sum.total);
  u16* list = reinterpret_cast<u16*>(shared);
  list_rows(tile, flags, list + sum.before);
  if (p.split) list_rows(tile, flags ^ tile.all_flags(), list + sum.total + (tile.start - sum.before));
  wait_for_copies<0>();
  if (p.in_position) {
    __syncthreads();
    if (threadIdx.x == kWarp) tile_states.mark_loaded(number, sum.total);
  }
  if (warp_in_block() == 0) {
    const u64 before = tile_states.look_back(number);
    if (p.in_position) tile_states.await_loaded(number, p.tile_rows, before, sum.total);
    if (lane_id() == 0) shared_before = before;
  }
  __syncthreads();
  const u64 before = shared_before;
  if (threadIdx.x == 0 && tile.first + tile.rows == p.rows) p.states[0] = before + sum.total;
  if (p.in_position && before + sum.total == tile.first + tile.rows) return;  // No row has moved yet.

  Scatter scatter = {tile, list, sum.total, before};
  for (u32 side = 0;; ++side) {
    for (u32 i = 0; i < p.array_count; ++i) {
      if (p.arrays.at[i].to) scatter.write(p.arrays.at[i]);
    }
    if (side == 1 || !p.split) break;
    scatter.list += sum.total;
    scatter.count = tile.rows - sum.total;
    scatter.position = *p.split * p.parts + tile.first - before;
  }
}
