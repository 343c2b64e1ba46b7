// list_strips: says how each row of the product will be summed: as one narrow strip, as wide strips, or by sorting its
// terms. One thread for each row. Needs `lengths` zeroed.
#include "sparse/multiply/sparse/strips.cuh"
#include "sparse/multiply/sparse/terms.cuh"

constexpr u32 kEntryCost = 16;  // In terms.

extern "C" __global__ void list_strips(const ListStripsParams p) {
  const Indices offsets = {p.a_offsets, p.wide};
  const u64 row = thread_in_grid(), cells = row < p.rows ? p.offsets[row + 1] - p.offsets[row] : 0;
  u32 strips = (cells + p.wide_cells - 1) / p.wide_cells;
  bool is_sorted = false;
  if (cells > 0) {
    const u64 first = offsets[row], end = offsets[row + 1], terms = p.terms_before[end] - p.terms_before[first];
    // Every strip visits all of the row's entries, one after another. That must neither outweigh the terms nor last.
    is_sorted = strips * (end - first) > 4 * terms + 4096 || kEntryCost * (end - first) + terms / strips > p.most_work;
  }
  const bool is_narrow = !is_sorted && cells > 0 && cells <= p.narrow_cells;
  if (is_sorted || is_narrow) strips = 0;

  const u64 narrow = take_places(p.lengths, is_narrow), wide = take_places(p.lengths + 1, strips);
  const u64 sorted = take_places(p.lengths + 2, is_sorted);
  if (is_narrow) p.narrow[narrow] = row << kStripBits;
  for (u32 strip = 0; strip < strips; ++strip) p.wide_strips[wide + strip] = row << kStripBits | strip;
  if (is_sorted) p.sorted[sorted] = row;
}
