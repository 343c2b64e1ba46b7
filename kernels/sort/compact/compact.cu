// compact: moves the rows that `RULE` selects to the front of each strip's `to`, in order, and counts them. With a
// `split`, the other rows follow. One block for each tile, which it stages whole before it writes anything.
// Needs `states` zeroed: the count, the ticket, then a word for each tile. See places.cuh for ordering and progress.
#include "common/scan.cuh"
#include "sort/compact/moves.cuh"
#include "sort/compact/places.cuh"
#include "sort/compact/rules.cuh"

// Whole warp. Lists its selected rows from `rank` on, and with `others`, the rest after the tile's `selected`.
__device__ inline void list_rows(const Tile& tile, u16* list, u32 flags, u32 rank, u32 selected, bool others) {
#pragma unroll 4
  for (u32 item = 0; item < tile.items; ++item) {
    const bool chosen = flags >> item & 1;
    const u32 votes = ballot(chosen), row = tile.row(item), own_rank = rank + lanes_before(votes);
    if (chosen) list[own_rank] = u16(row);
    if (others && !chosen && row < tile.rows) list[selected + row - own_rank] = u16(row);
    rank += __popc(votes);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1280 / kThreads) compact(const __grid_constant__ TileParams p) {
  extern __shared__ uint4 shared[];
  __shared__ u32 warp_totals[kWarps];
  __shared__ u64 shared_tile, shared_before;

  const u64 number = claim_tile(p.states + 1, shared_tile);
  const Tile tile(p, shared, number);
  tile.stage();
  const u32 flags = RULE::flags(tile) ^ (p.invert ? tile.all_flags() : 0);
  const BlockSum<u32> sum = block_exclusive_sum(u32(__popc(flags)), warp_totals);

  const Places places = {p.states + 2, p.in_place != 0};
  if (threadIdx.x == 0) places.publish(number, kOwnTile, sum.total);
  u16* list = reinterpret_cast<u16*>(shared);
  const u32 rank = __shfl_sync(kAllLanes, sum.before, 0);
  p.split ? list_rows(tile, list, flags, rank, sum.total, true) : list_rows(tile, list, flags, rank, sum.total, false);
  if (warp_in_block() == 0) {
    const u64 before = places.look_back(number);
    if (lane_id() == 0) shared_before = before;
  }
  __syncthreads();
  const u64 before = shared_before;
  if (threadIdx.x == 0) {
    places.publish(number, kAllTilesSoFar, before + sum.total);
    if (tile.first + tile.rows == p.rows) p.states[0] = before + sum.total;
  }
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
