// times_vector: y = alpha * A * x + beta * y, with a warp for each piece of the path. A row that is cut leaves its parts
// in `heads` and `tails`, for join_rows. The warp takes a chunk of entries at a time, and a segmented scan of their
// products leaves each row's sum at its last entry. The order of the additions depends on the offsets alone.
// Ordering: the shared memory is the warp's own, with a __syncwarp between each step and the next.
#include "sparse/multiply/dense/path.cuh"

using Real = REAL;
using Index = INDEX;
constexpr u32 kWarps = 4;
constexpr u32 kItems = 8;
constexpr u32 kChunk = kItems * kWarp;

struct alignas(16) Run {
  Real sums[kItems];
};

struct alignas(kItems) Marks {
  bool ends_row[kItems];
};

struct Chunk {
  // Padded, so that the lanes' runs start in different banks.
  static constexpr u32 kPad = 16 / sizeof(Real);
  alignas(16) Real sums[kChunk + kItems * kPad];
  Marks marks[kWarp];

  __device__ Real& operator[](u32 i) { return sums[i + i / kWarp * kPad]; }

  // Whole warp. Turns products into sums at the marks, and clears those. Returns the sum after the last mark.
  __device__ Real scan(Real carried) {
    Run& place = *reinterpret_cast<Run*>(&(*this)[lane_id() * kItems]);
    Run run = place;
    const Marks own = marks[lane_id()];
    marks[lane_id()] = {};
    Real open = lane_id() == 0 ? carried : 0;
    bool any = false;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      open = own.ends_row[i] ? 0 : open + run.sums[i];
      any |= own.ends_row[i];
    }
    const u32 reach = min(lane_id(), __clz(ballot(any) << (kWarp - 1 - lane_id())));
#pragma unroll
    for (u32 step = 1; step < kWarp; step *= 2) {
      const Real below = __shfl_up_sync(kAllLanes, open, step);
      if (step <= reach) open += below;
    }
    const Real below = __shfl_up_sync(kAllLanes, open, 1);
    Real sum = lane_id() == 0 ? carried : below;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      run.sums[i] += sum;
      sum = own.ends_row[i] ? 0 : run.sums[i];
    }
    if (any) place = run;
    return __shfl_sync(kAllLanes, open, kWarp - 1);
  }
};

// Where a row's entries start and end, counted from the chunk's first place.
struct RowEnds {
  bool ends_here, has_entries;
  u32 last;
};

extern "C" __global__ void __launch_bounds__(kWarps* kWarp, 8) times_vector(const TimesDenseParams p) {
  __shared__ Chunk chunks[kWarps];
  const u64 piece = warp_in_grid();
  if (piece >= p.pieces) return;
  Chunk& chunk = chunks[warp_in_block()];
  const auto* offsets = reinterpret_cast<const Index*>(p.offsets);
  const auto* x = reinterpret_cast<const Real*>(p.x);
  auto* y = reinterpret_cast<Real*>(p.y);
  const Cut<Index> from(p.cuts, piece), to(p.cuts, piece + 1);
  chunk.marks[lane_id()] = {};
  __syncwarp();

  Real carried = 0;
  Index row = from.row;
  // Chunks start at a multiple of 32 entries, so that each load takes whole cache lines.
  u32 skip = from.entry % kWarp;
  for (Index base = from.entry - skip;; base += kChunk, skip = 0) {
    const u32 count = min(to.entry - base, Index(kChunk));
    const Index* columns = reinterpret_cast<const Index*>(p.columns) + base + lane_id();
    const Real* values = reinterpret_cast<const Real*>(p.values) + base + lane_id();
    const auto is_wanted = [&](u32 i) { return i * kWarp + lane_id() < count && (i > 0 || lane_id() >= skip); };
    Index column[kItems];
    Real product[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) column[i] = is_wanted(i) ? __ldcs(columns + i * kWarp) : 0;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) product[i] = is_wanted(i) ? __ldcs(values + i * kWarp) : 0;
    const auto ends_of = [&](u32 step) -> RowEnds {
      if (step >= to.row - row) return {};
      const Index start = offsets[row + step], end = offsets[u64(row + step) + 1];
      return {end - base <= count, end > max(start, base), u32(end - base) - 1};
    };
    const RowEnds first = ends_of(lane_id());
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) product[i] *= is_wanted(i) ? __ldg(x + column[i]) : 0;

    u32 ended = 0;
    for (RowEnds ends = first;; ends = ends_of(ended + lane_id())) {
      if (ends.ends_here && ends.has_entries) chunk.marks[ends.last / kItems].ends_row[ends.last % kItems] = true;
      const u32 ending = ballot(ends.ends_here);
      ended += __popc(ending);
      if (ending != kAllLanes) break;
    }
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) chunk[i * kWarp + lane_id()] = product[i];
    __syncwarp();
    carried = chunk.scan(carried);
    __syncwarp();
#pragma unroll 1
    for (u32 step = lane_id(); step < ended; step += kWarp) {
      const RowEnds ends = step < kWarp ? first : ends_of(step);
      const Real sum = ends.has_entries ? chunk[ends.last] : 0;
      if (row + step == from.row && offsets[from.row] < from.entry) {
        reinterpret_cast<Real*>(p.heads)[piece] = sum;
      } else {
        y[row + step] = blend(Real(p.alpha), sum, Real(p.beta), y + row + step);
      }
    }
    __syncwarp();
    row += ended;
    if (to.entry - base <= kChunk) break;
  }
  if (p.tails && lane_id() == 0) reinterpret_cast<Real*>(p.tails)[piece] = carried;
}
