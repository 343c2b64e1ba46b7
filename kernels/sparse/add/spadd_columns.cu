// spadd_columns: the sum's columns, and the ends of its rows, which spadd_symbolic counted within their tile.
// One warp for each tile, which writes only its own entries and rows.
#include "sparse/add/sum_tile.cuh"

using Index = INDEX;

extern "C" __global__ void spadd_columns(const SpaddColumnsParams p) {
  const u64 tile = warp_in_grid();
  if (tile >= p.tiles) return;
  const Cut<u64> first = cut_of_tile(p.cuts, tile);
  const u64 last_row = cut_of_tile(p.cuts, tile + 1).row;
  const Index* a = reinterpret_cast<const Index*>(p.a_columns) + first.a;
  const Index* b = reinterpret_cast<const Index*>(p.b_columns) + first.b;
  const auto read = [&](Source in_a, Source in_b) {
    const Index* column = in_a.present ? a + in_a.at : b + in_b.at;
    return in_a.present || in_b.present ? *column : 0;
  };
  write_tile<8>(reinterpret_cast<Index*>(p.columns), p.masks, p.starts, tile, read, [](Index column) { return column; });

  const Index start = Index(p.starts[tile]);
#pragma unroll 4
  for (u64 row = first.row + lane_id(); row < last_row; row += kWarp) reinterpret_cast<Index*>(p.ends)[row] += start;
}
