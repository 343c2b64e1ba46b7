// list_tiles: says how each row of the product will be summed: as one narrow tile, as wide tiles, or by sorting its
// terms. One thread for each row. Needs `lengths` zeroed.
#include "sparse/multiply/spgemm/tiles.cuh"
#include "sparse/multiply/spgemm/terms.cuh"

constexpr u32 kEntryCost = 16;  // In terms.

extern "C" __global__ void list_tiles(const ListTilesParams p) {
  const Indices offsets = {p.a_offsets, p.wide};
  const u64 row = thread_in_grid(), cells = row < p.rows ? p.offsets[row + 1] - p.offsets[row] : 0;
  u32 tiles = (cells + p.wide_cells - 1) / p.wide_cells;
  bool is_sorted = false;
  if (cells > 0) {
    const u64 first = offsets[row], end = offsets[row + 1], terms = p.terms_before[end] - p.terms_before[first];
    // Every tile visits all of the row's entries, one after another. That must neither outweigh the terms nor last.
    is_sorted = tiles * (end - first) > 4 * terms + 4096 || kEntryCost * (end - first) + terms / tiles > p.most_work;
  }
  const bool is_narrow = !is_sorted && cells > 0 && cells <= p.narrow_cells;
  if (is_sorted || is_narrow) tiles = 0;

  const u64 narrow = reserve_slots(p.lengths, is_narrow), wide = reserve_slots(p.lengths + 1, tiles);
  const u64 sorted = reserve_slots(p.lengths + 2, is_sorted);
  if (is_narrow) p.narrow[narrow] = row << kTileBits;
  for (u32 tile = 0; tile < tiles; ++tile) p.wide_tiles[wide + tile] = row << kTileBits | tile;
  if (is_sorted) p.sorted[sorted] = row;
}
