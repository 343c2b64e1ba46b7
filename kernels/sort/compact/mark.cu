// mark: adds the number of rows that `RULE` selects to `states[0]`, and sets their bits in `out_bits`, if there are any.
// One block for each tile. Tiles are whole words of bits, and share only the count, which is atomic.
#include "common/scan.cuh"
#include "sort/compact/rules.cuh"

extern "C" __global__ void __launch_bounds__(kThreads) mark(const __grid_constant__ TileParams p) {
  extern __shared__ uint4 shared[];
  __shared__ u32 warp_totals[kWarps];

  const Tile tile(p, shared, blockIdx.x, Arrangement::kStriped);
  tile.stage();
  const u32 flags = RULE::flags(tile) ^ (p.invert ? tile.all_flags() : 0);
  if (p.out_bits) tile.store_flags(p.out_bits, flags);
  const u32 selected = block_exclusive_sum(u32(__popc(flags)), warp_totals).total;
  if (threadIdx.x == 0) atomicAdd(p.states, u64(selected));
}
