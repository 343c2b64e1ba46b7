// spadd_symbolic: for each tile of the path, the number of the sum's entries, a bit for each that says whether A has it
// and one for B, and the ends of its rows, counted from the tile's first entry.
// One warp for each tile, in its own part of shared memory, so `__syncwarp` is all that it needs.
#include "common/ptx.cuh"
#include "common/scan.cuh"
#include "sparse/add/merge_path.cuh"

using Index = INDEX;
constexpr u32 kWarps = 4;
constexpr Index kNoColumn = ~Index(0);  // Above every column.

struct Storage {
  // A's columns, then B's, and then for each row and one more, where its two parts start among those, in 16 bits each.
  // A tile has at most one step more than its share.
  Index slots[kTileSteps + 3];
  u32 in_a[kWarp], in_b[kWarp];
};

// What one lane makes of its steps. Bit k of the first two is for its entry k, and of the last, for its turn k.
struct Masks {
  u32 in_a = 0, in_b = 0, row_ends = 0;
};

__device__ inline void stage(Index* slots, const u8* columns, u64 first, u32 count) {
  const u32* words = reinterpret_cast<const u32*>(columns + first * sizeof(Index));
#pragma unroll 4
  for (u32 i = lane_id(); i < count * (sizeof(Index) / 4); i += kWarp) copy_async_4(reinterpret_cast<u32*>(slots) + i, words + i);
}

__device__ inline Cut<u32> row_start(const Index* starts, u32 row) {
  const u32 both = u32(starts[row]);
  return {both & 0xffff, both >> 16, row};
}

__device__ inline Masks merge_steps(const Index* slots, const Index* starts, Cut<u32> at, u32 stop) {
  Masks masks;
  Cut<u32> end = row_start(starts, at.row + 1);
  for (u32 turn = 1, entry = 1; at.steps() < stop; turn *= 2) {
    const Index a = at.a < end.a ? slots[at.a] : kNoColumn, b = at.b < end.b ? slots[at.b] : kNoColumn;
    if ((a & b) == kNoColumn) {
      masks.row_ends |= turn;
      end = row_start(starts, ++at.row + 1);
      continue;
    }
    if (a <= b) masks.in_a |= entry, ++at.a;
    if (b <= a) masks.in_b |= entry, ++at.b;
    entry *= 2;
  }
  return masks;
}

__device__ inline void append_bits(u32* words, u32 position, u32 bits) {
  const u64 spread = u64(bits) << position % 32;
  if (u32(spread)) atomicOr(words + position / 32, u32(spread));
  if (spread >> 32) atomicOr(words + position / 32 + 1, u32(spread >> 32));
}

extern "C" __global__ void __launch_bounds__(kWarps * kWarp) spadd_symbolic(const SpaddSymbolicParams p) {
  __shared__ Storage storage[kWarps];
  Storage& s = storage[warp_in_block()];
  const u64 tile = warp_in_grid();
  if (tile >= p.tiles) return;
  const Cut<u64> first = cut_of_tile(p.cuts, tile), last = cut_of_tile(p.cuts, tile + 1);
  const u32 a_count = u32(last.a - first.a), both = a_count + u32(last.b - first.b), rows = u32(last.row - first.row);

  stage(s.slots, p.a_columns, first.a, a_count);
  stage(s.slots + a_count, p.b_columns, first.b, both - a_count);
  commit_copies();
  Index* starts = s.slots + both;
  const Index* a_offsets = reinterpret_cast<const Index*>(p.a_offsets) + first.row;
  const Index* b_offsets = reinterpret_cast<const Index*>(p.b_offsets) + first.row;
#pragma unroll 4
  for (u32 row = 1 + lane_id(); row <= rows; row += kWarp) {
    starts[row] = u32(a_offsets[row] - first.a) | (a_count + u32(b_offsets[row] - first.b)) << 16;
  }
  if (lane_id() == 0) starts[0] = a_count << 16, starts[rows + 1] = a_count | both << 16;
  s.in_a[lane_id()] = s.in_b[lane_id()] = 0;
  wait_for_copies<0>();
  __syncwarp();

  // B's positions count from `a_count`, and so do the steps.
  const u32 tile_stop = a_count + both + rows;
  const auto start_of = [&](u32 row) { return row_start(starts, row); };
  const Cut<u32> own = find_cut(min(a_count + lane_id() * kLaneSteps, tile_stop), rows, start_of, s.slots, s.slots);
  const u32 next = __shfl_down_sync(kAllLanes, own.steps(), 1);
  const Masks masks = merge_steps(s.slots, starts, own, lane_id() == kWarp - 1 ? tile_stop : next);

  const u32 count = __popc(masks.in_a | masks.in_b), before = warp_inclusive_sum(count) - count;
  append_bits(s.in_a, before, masks.in_a);
  append_bits(s.in_b, before, masks.in_b);
  Index* ends = reinterpret_cast<Index*>(p.ends) + first.row + own.row;
  for (u32 left = masks.row_ends, k = 0; left; left &= left - 1, ++k) ends[k] = before + (__ffs(left) - 1 - k);
  __syncwarp();
  p.masks[tile * kWarp + lane_id()] = u64(s.in_b[lane_id()]) << 32 | s.in_a[lane_id()];
  if (lane_id() == kWarp - 1) p.counts[tile] = before + count;
}
