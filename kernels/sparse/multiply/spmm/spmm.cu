// spmm: Y = alpha * A * X + beta * Y. A thread walks one tile of the path for PACK adjacent columns, and its
// neighbours take the other columns, so together they read whole rows of X. A row that is cut leaves its parts in
// `heads` and `tails`, for spmm_fixup. No thread waits for another.
#include "sparse/multiply/spmm/merge_path.cuh"

using Real = REAL;
using Index = INDEX;
constexpr u32 kBlocks = sizeof(Real) + sizeof(Index) == 8 ? 8 : 6;  // Wider types need more registers.
constexpr u32 kBatch = 4;  // Rows of X that a thread has in flight.

struct alignas(PACK * sizeof(Real)) Pack {
  Real at[PACK];
};

extern "C" __global__ void __launch_bounds__(128, kBlocks) spmm(const SpmmParams p) {
  const u64 packs = p.dim / PACK, tile = thread_in_grid() / packs, pack = thread_in_grid() % packs;
  if (tile >= p.tiles) return;
  const auto* offsets = reinterpret_cast<const Index*>(p.offsets);
  const Pack* x = reinterpret_cast<const Pack*>(p.x) + pack;
  const Cut<Index> from(p.cuts, tile), to(p.cuts, tile + 1);
  const Index* columns = reinterpret_cast<const Index*>(p.columns) + from.entry;
  const Real* values = reinterpret_cast<const Real*>(p.values) + from.entry;
  const u32 count = to.entry - from.entry, rows = to.row - from.row;
  offsets += from.row;
  Pack* y = reinterpret_cast<Pack*>(p.y) + from.row * packs + pack;

  // Rows and entries count from the tile's first. The row that the tile leaves open never ends.
  const auto end_of = [&](u32 row) { return row < rows ? u32(offsets[row + 1] - from.entry) : ~0u; };
  u32 row = 0, end = end_of(0), next_end = end_of(1);
  bool is_head = rows > 0 && offsets[0] < from.entry;
  Pack sum = {};
  const auto end_rows_at = [&](u32 entry) {
#pragma unroll 1
    while (end == entry) {
      if (is_head) {
        reinterpret_cast<Pack*>(p.heads)[thread_in_grid()] = sum;
      } else {
        const Pack old = Real(p.beta) == 0 ? Pack{} : *y;
#pragma unroll
        for (u32 c = 0; c < PACK; ++c) sum.at[c] = blend(Real(p.alpha), sum.at[c], Real(p.beta), old.at + c);
        *y = sum;
      }
      is_head = false;
      sum = {};
      y += packs;
      end = next_end;
      next_end = end_of(++row + 1);
    }
  };

  Index column[kBatch];
#pragma unroll
  for (u32 i = 0; i < kBatch; ++i) column[i] = i < count ? columns[i] : 0;
  end_rows_at(0);
#pragma unroll 1
  for (u32 first = 0; first < count; first += kBatch, columns += kBatch, values += kBatch) {
    const u32 left = count - first;
    Pack taken[kBatch];
    Real value[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (i < left) taken[i] = x[column[i] * packs], value[i] = values[i];
    }
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (kBatch + i < left) column[i] = columns[kBatch + i];
    }
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (i >= left) break;
#pragma unroll
      for (u32 c = 0; c < PACK; ++c) sum.at[c] += value[i] * taken[i].at[c];
      end_rows_at(first + i + 1);
    }
  }
  if (p.tails) reinterpret_cast<Pack*>(p.tails)[thread_in_grid()] = sum;
}
