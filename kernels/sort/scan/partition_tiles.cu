// partition_tiles: the row and the segment at which each tile starts. One thread for each cut.
// A row and a segment's end are each one step of a merge path, which is cut evenly, so a tile's work is bounded at any
// mix of lengths. An end always stays in the tile of its segment's last row.
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

extern "C" __global__ void partition_tiles(const PartitionTilesParams p) {
  const u64 cut = thread_in_grid();
  if (cut > p.tiles) return;
  const Offsets offsets = {p.offsets, p.width};
  const u64 reach = min(offsets[0] + cut * p.steps, offsets[p.segments] + p.segments);
  u64 ended = 0;
  for (u64 beyond = p.segments; ended < beyond;) {
    const u64 middle = (ended + beyond) / 2;
    if (offsets[middle + 1] + middle < reach) {
      ended = middle + 1;
    } else {
      beyond = middle;
    }
  }
  const u64 row = reach - ended;
  p.cuts[2 * cut] = row;
  p.cuts[2 * cut + 1] = ended + (ended < p.segments && offsets[ended] < row && offsets[ended + 1] == row);
}
