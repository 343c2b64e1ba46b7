// spmv: y = alpha * A * x + beta * y, with a warp for each tile of the path. A row that is cut leaves its parts
// in `heads` and `tails`, for spmm_fixup. The warp takes a chunk of entries at a time, and a segmented scan of their
// products leaves each row's sum at its last entry. The order of the additions depends on the offsets alone.
// Ordering: the shared memory is the warp's own, with a __syncwarp between each step and the next.
#include "sparse/multiply/spmm/merge_path.cuh"

using Real = REAL;
using Index = INDEX;
constexpr u32 kWarps = 4;
constexpr u32 kBlocks = sizeof(Real) + sizeof(Index) == 8 ? 8 : 5;  // Wider types need more registers.
constexpr u32 kItems = 8;
constexpr u32 kChunk = kItems * kWarp;

struct alignas(16) Run {
  Real sums[kItems];
};

struct Chunk {
  // Padded, so that the lanes' runs start in different banks.
  static constexpr u32 kPad = 16 / sizeof(Real);
  alignas(16) Real sums[kChunk + kItems * kPad];
  u32 marks[kWarp];  // For each lane's run, a bit at each entry that ends a row.

  __device__ Real& operator[](u32 i) { return sums[i + i / kWarp * kPad]; }

  // Whole warp. Turns products into sums at the marks, and clears those. Returns the sum after the last mark.
  __device__ Real scan(Real carried) {
    Run& position = *reinterpret_cast<Run*>(&(*this)[lane_id() * kItems]);
    Run run = position;
    const u32 own = marks[lane_id()];
    marks[lane_id()] = 0;
    Real open = lane_id() == 0 ? carried : 0;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) open = own >> i & 1 ? 0 : open + run.sums[i];
    const u32 reach = min(lane_id(), __clz(ballot(own) << (kWarp - 1 - lane_id())));
#pragma unroll
    for (u32 step = 1; step < kWarp; step *= 2) {
      const Real below = __shfl_up_sync(kAllLanes, open, step);
      if (step <= reach) open += below;
    }
    const Real below = __shfl_up_sync(kAllLanes, open, 1);
    run.sums[0] += lane_id() == 0 ? carried : below;
#pragma unroll
    for (u32 i = 1; i < kItems; ++i) {
      if (!(own >> (i - 1) & 1)) run.sums[i] += run.sums[i - 1];
    }
    if (own) position = run;
    return __shfl_sync(kAllLanes, open, kWarp - 1);
  }
};

// A row's entries, counted from the tile's first chunk.
struct Span {
  u32 start, end;
};

extern "C" __global__ void __launch_bounds__(kWarps* kWarp, kBlocks) spmv(const SpmmParams p) {
  __shared__ Chunk chunks[kWarps];
  const u64 tile = warp_in_grid();
  if (tile >= p.tiles) return;
  Chunk& chunk = chunks[warp_in_block()];
  const Cut<Index> from(p.cuts, tile), to(p.cuts, tile + 1);
  // Chunks start at a multiple of 32 entries, so that each load takes whole cache lines.
  const u32 skip = from.entry % kWarp, rows = to.row - from.row;
  const Index origin = from.entry - skip;
  const u32 count = to.entry - origin;
  const Index* offsets = reinterpret_cast<const Index*>(p.offsets) + from.row;
  const Index* columns = reinterpret_cast<const Index*>(p.columns) + origin + lane_id();
  const Real* values = reinterpret_cast<const Real*>(p.values) + origin + lane_id();
  const Real* x = reinterpret_cast<const Real*>(p.x);
  Real* y = reinterpret_cast<Real*>(p.y) + from.row;

  // The row that the tile leaves open never ends.
  const auto span_of = [&](u32 row) -> Span {
    if (row >= rows) return {0, ~0u};
    return {u32(max(offsets[row], origin) - origin), u32(offsets[row + 1] - origin)};
  };
  // Columns and spans are loaded a chunk ahead, so that a chunk waits for memory only once.
  Index column[kItems] = {};
  const auto load_columns = [&](i32 left) {
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      if (i32(i * kWarp) < left) column[i] = __ldcs(columns + i * kWarp);
    }
    columns += kChunk;
  };
  load_columns(count - lane_id());
  Span next = span_of(lane_id());
  const bool has_head = p.heads && rows > 0 && offsets[0] < from.entry;
  chunk.marks[lane_id()] = 0;
  __syncwarp();

  Real carried = 0;
  u32 base = 0, row = 0;
#pragma unroll 1
  do {
    const i32 left = count - base - lane_id();
    Real value[kItems] = {}, factor[kItems] = {};
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      if (i32(i * kWarp) >= left || (i == 0 && base + lane_id() < skip)) continue;
      value[i] = __ldcs(values + i * kWarp);
      factor[i] = __ldg(x + column[i]);
    }
    values += kChunk;
    load_columns(left - kChunk);

    const Span first = next;
    u32 ended = row;
    for (Span span = first;; span = span_of(ended + lane_id())) {
      const u32 last = span.end - base - 1;
      if (last < kChunk) atomicOr(chunk.marks + last / kItems, 1u << last % kItems);
      const u32 ending = ballot(span.end <= base + kChunk);
      ended += __popc(ending);
      if (ending != kAllLanes) break;
    }
    next = span_of(ended + lane_id());
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) chunk[i * kWarp + lane_id()] = value[i] * factor[i];
    __syncwarp();
    carried = chunk.scan(carried);
    __syncwarp();
#pragma unroll 1
    for (u32 own = row + lane_id(); own < ended; own += kWarp) {
      const Span span = own < row + kWarp ? first : span_of(own);
      const Real sum = span.start < span.end ? chunk[span.end - base - 1] : 0;
      if (has_head && own == 0) {
        reinterpret_cast<Real*>(p.heads)[tile] = sum;
      } else {
        y[own] = blend(Real(p.alpha), sum, Real(p.beta), y + own);
      }
    }
    __syncwarp();
    row = ended;
    base += kChunk;
  } while (base < count);
  if (p.tails && lane_id() == 0) reinterpret_cast<Real*>(p.tails)[tile] = carried;
}
