// sum_tiles: a warp sums one tile of up to `cells` cells, in shared memory. It takes the tile's terms 32 at a time,
// and adds them one run after another. A run has no column twice, so each cell gets its terms in the order of A's entries.
// Ordering: the shared memory is the warp's own, with a __syncwarp after each run.
#include "sparse/matrix/real.cuh"
#include "sparse/multiply/spgemm/tiles.cuh"
#include "sparse/multiply/spgemm/terms.cuh"

using Real = REAL;
constexpr u32 kBatch = 4;

// Finds a column's position in the tile, with `room` words. Columns that lie close together are kept as a bitmap, each
// word beside the count before it. Others are listed, for a binary search.
struct ColumnMap {
  u32* words;
  u32 low, high;
  u32 half;  // Of the list's length, which is a power of two. 0 for a bitmap.

  // Whole warp. A __syncwarp must follow.
  __device__ ColumnMap(const u32* columns, u32 count, u32* words, u32 room)
      : words(words), low(columns[0]), high(columns[count - 1]) {
    const u32 pairs = (high - low) / 32 + 1;
    half = 2 * pairs <= room ? 0 : 1u << (31 - __clz(count - 1));
    if (half) {
#pragma unroll 4
      for (u32 i = lane_id(); i < 2 * half; i += kWarp) words[i] = i < count ? columns[i] : kNoColumn;
      return;
    }
    for (u32 i = lane_id(); i < pairs; i += kWarp) words[2 * i] = 0;
    __syncwarp();
#pragma unroll 4
    for (u32 i = lane_id(); i < count; i += kWarp) {
      const u32 bit = columns[i] - low;
      atomicOr(words + bit / 32 * 2, 1u << bit % 32);
      if (i == 0 || (columns[i - 1] - low) / 32 != bit / 32) words[bit / 32 * 2 + 1] = i;
    }
  }

  // Each column must be one of the tile's.
  __device__ void find(const u32 (&columns)[kBatch], u32 (&positions)[kBatch]) const {
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) positions[i] = 0;
    for (u32 step = half; step; step /= 2) {
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) positions[i] += words[positions[i] + step] <= columns[i] ? step : 0;
    }
    if (half) return;
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 bit = columns[i] - low;
      const uint2 pair = reinterpret_cast<const uint2*>(words)[bit / 32];
      positions[i] = pair.y + __popc(pair.x & ((1u << bit % 32) - 1));
    }
  }
};

// The part of a run whose columns lie in `low` to `high`. The two searches go in step, to overlap their loads.
__device__ inline Run clip(Run run, const u32* b_columns, u32 low, u32 high) {
  if (run.count == 0) return run;
  const u32* columns = b_columns + run.first;
  u32 begin = 0, end = 0;
  for (u32 step = 1u << (31 - __clz(run.count)); step; step /= 2) {
    const u32 at_begin = step <= run.count - begin ? columns[begin + step - 1] : kNoColumn;
    const u32 at_end = step <= run.count - end ? columns[end + step - 1] : kNoColumn;
    begin += at_begin < low ? step : 0;
    end += at_end <= high ? step : 0;
  }
  return {run.first + begin, end - begin};
}

// Each warp's shared memory is this, then `cells` sums, then `cells` words.
struct Runs {
  u64 shifts[kWarp];
  Real factors[kWarp];
};

extern "C" __global__ void __launch_bounds__(128) sum_tiles(const SumTilesParams p) {
  extern __shared__ u64 shared[];
  if (warp_in_grid() >= p.listed) return;
  Runs& runs = *reinterpret_cast<Runs*>(shared + warp_in_block() * (sizeof(Runs) + p.cells * (sizeof(Real) + 4)) / 8);
  Real* sums = reinterpret_cast<Real*>(&runs + 1);
  const Factors factors(p);
  const auto *a_values = reinterpret_cast<const Real*>(p.a_values), *b_values = reinterpret_cast<const Real*>(p.b_values);

  const u64 tile = p.list[warp_in_grid()], row = tile >> kTileBits;
  const Indices offsets = {p.offsets, p.wide};
  const u64 row_start = offsets[row], row_end = offsets[row + 1];
  const u64 start = row_start + (tile & ((1u << kTileBits) - 1)) * p.cells;
  const u32 count = min(row_end - start, u64(p.cells));
  const u64 begin = factors.a_offsets[row], end = factors.a_offsets[row + 1];
  Run next = factors.run_of(begin + lane_id(), end);
  const ColumnMap column_map(p.columns + start, count, reinterpret_cast<u32*>(sums + p.cells), p.cells);
  for (u32 i = lane_id(); i < count; i += kWarp) sums[i] = 0;

  for (u64 entry = begin + lane_id(); entry - lane_id() < end; entry += kWarp) {
    const Real factor = entry < end ? a_values[entry] : 0;
    Run run = next;
    next = factors.run_of(entry + kWarp, end);
    if (count < row_end - row_start) run = clip(run, factors.b_columns, column_map.low, column_map.high);
    const Terms terms(run, runs.shifts);
    if (run.count) runs.factors[terms.slot] = factor;
    __syncwarp();

    for (u32 first = 0; first < terms.count; first += kBatch * kWarp) {
      u32 columns[kBatch], position[kBatch], slot[kBatch], starts[kBatch];
      Real value[kBatch];
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        const Terms::Term term = terms.at(first + i * kWarp);
        columns[i] = term.exists ? factors.b_columns[term.entry] : column_map.low;
        value[i] = term.exists ? b_values[term.entry] : 0;
        slot[i] = term.slot, starts[i] = term.starts;
      }
      column_map.find(columns, position);
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i * kWarp >= terms.count) break;
        const Real product = times(runs.factors[slot[i]], value[i]);
        const u32 later = starts[i] & ~1u, turns = __popc(later) + 1;
        const u32 turn = first + i * kWarp + lane_id() < terms.count ? __popc(later << (kWarp - 1 - lane_id())) : turns;
#pragma unroll 1
        for (u32 now = 0; now < turns; ++now) {
          if (turn == now) sums[position[i]] = plus(sums[position[i]], product);
          __syncwarp();
        }
      }
    }
  }
  for (u32 i = lane_id(); i < count; i += kWarp) reinterpret_cast<Real*>(p.values)[start + i] = sums[i];
}
