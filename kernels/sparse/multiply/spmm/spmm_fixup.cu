// spmm_fixup: finishes the rows that were cut. The warp of the tile in which such a row ends adds the tails of the
// earlier tiles to its own head, in a fixed order. With fewer than 32 columns, several lanes share each.
#include "sparse/matrix/indices.cuh"
#include "sparse/multiply/spmm/merge_path.cuh"

using Real = REAL;

extern "C" __global__ void spmm_fixup(const SpmmFixupParams p) {
  const u64 tile = warp_in_grid();
  if (tile >= p.tiles) return;
  const Cut<u64> from(p.cuts, tile), to(p.cuts, tile + 1);
  if (from.row == to.row) return;
  const u64 start = Indices{p.offsets, p.wide}[from.row];
  if (start == from.entry) return;

  const u32 team = p.dim >= kWarp ? kWarp : 1u << (kWarp - __clz(u32(p.dim) - 1));
  const u64 first = (start + from.row) / p.steps + lane_id() / team;
  for (u64 left = 0; left < p.dim; left += team) {
    const u64 column = left + lane_id() % team;
    Real sum = 0;
    if (column < p.dim) {
#pragma unroll 16
      for (u64 i = first; i < tile; i += kWarp / team) sum += reinterpret_cast<const Real*>(p.tails)[i * p.dim + column];
    }
    for (u32 step = team; step < kWarp; step *= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
    if (column >= p.dim || lane_id() >= team) continue;
    Real* y = reinterpret_cast<Real*>(p.y) + from.row * p.dim + column;
    *y = blend(Real(p.alpha), sum + reinterpret_cast<const Real*>(p.heads)[tile * p.dim + column], Real(p.beta), y);
  }
}
