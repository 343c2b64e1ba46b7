// spadd_partition: where each tile of the merge starts, and where the last one ends. One thread for each cut.
#include "sparse/add/merge_path.cuh"

using Index = INDEX;

extern "C" __global__ void spadd_partition(const SpaddPartitionParams p) {
  const u64 tile = thread_in_grid();
  if (tile > p.tiles) return;
  const auto indices = [](const u8* bytes) { return reinterpret_cast<const Index*>(bytes); };
  const auto start_of = [&](u64 row) { return Cut<u64>{indices(p.a_offsets)[row], indices(p.b_offsets)[row], row}; };
  const Cut<u64> cut = tile == p.tiles
                           ? start_of(p.rows)
                           : find_cut(tile * kTileSteps, p.rows - 1, start_of, indices(p.a_columns), indices(p.b_columns));
  p.cuts[3 * tile] = cut.a;
  p.cuts[3 * tile + 1] = cut.b;
  p.cuts[3 * tile + 2] = cut.row;
}
