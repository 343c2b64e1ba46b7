// bitmap_columns: a block finds the distinct columns of one row of the product, by marking them in a bitmap of `words`
// words, a window of columns at a time. With no `columns` it counts them. With `columns` it writes them, in order.
// Ordering: marks are atomic. Barriers part the clearing, the marking and the reading of each window.
#include "sparse/multiply/spgemm/terms.cuh"

constexpr u32 kWarps = 8;
constexpr u32 kBatch = 4;

struct Shared {
  u64 shifts[kWarps][kWarp];
  u16 staged[kWarps][kWarp * 32];
  u32 counts[kWarps];
  u32 beyond[kWarps];
};

// Every thread must call this. Returns the least column past the window that this thread saw.
__device__ inline u32 mark_window(const Factors& factors, u64 row, u32 low, u32 width, u32* bitmap, Shared& s) {
  const u64 begin = factors.a_offsets[row], end = factors.a_offsets[row + 1];
  // The warps share out A's entries if there are plenty, and otherwise the terms of each 32.
  const bool by_entries = end - begin >= 4 * kWarps * kWarp;
  const u32 entry_part = by_entries ? warp_in_block() : 0, entry_parts = by_entries ? kWarps : 1;
  const u32 term_part = warp_in_block() - entry_part, term_parts = kWarps / entry_parts;
  u32 beyond = kNoColumn;
  for (u64 entry = begin + entry_part * kWarp; entry < end; entry += entry_parts * kWarp) {
    const Terms terms(factors.run_of(entry + lane_id(), end), s.shifts[warp_in_block()]);
    for (u32 first = term_part * kBatch * kWarp; first < terms.count; first += term_parts * kBatch * kWarp) {
      u32 columns[kBatch];
      terms.columns_at(first, factors.b_columns, columns);
#pragma unroll
      for (const u32 column : columns) {
        if (column - low < width) {
          atomicOr(bitmap + (column - low) / 32, 1u << (column - low) % 32);
        } else if (column > low) {
          beyond = min(beyond, column);
        }
      }
    }
  }
  return beyond;
}

// Whole warp. Writes the columns that `words` marks, by way of shared memory so that the stores are side by side.
__device__ inline void write_marked(const u32* words, u32 count, u32 low, u16* staged, u32* out) {
  for (u32 first = 0; first < count; first += kWarp) {
    u32 word = words[first + lane_id()];
    if (!ballot(word)) continue;
    const u32 end = warp_inclusive_sum(u32(__popc(word))), total = __shfl_sync(kAllLanes, end, kWarp - 1);
    for (u32 at = end; word;) {
      const u32 bit = 31 - __clz(word);
      staged[--at] = lane_id() * 32 + bit;
      word ^= 1u << bit;
    }
    __syncwarp();
    for (u32 i = lane_id(); i < total; i += kWarp) out[i] = low + first * 32 + staged[i];
    __syncwarp();
    out += total;
  }
}

extern "C" __global__ void __launch_bounds__(kWarps* kWarp) bitmap_columns(const FindColumnsParams p) {
  __shared__ Shared s;
  extern __shared__ u32 bitmap[];
  const Factors factors(p);
  const u64 row = p.list[blockIdx.x];
  const u32 share = p.words / kWarps;  // A multiple of 32.
  u32* own = bitmap + warp_in_block() * share;
  u64 found = 0;
  for (u32 low = 0; low != kNoColumn;) {
    for (u32 i = lane_id(); i < share; i += kWarp) own[i] = 0;
    __syncthreads();
    const u32 beyond = __reduce_min_sync(kAllLanes, mark_window(factors, row, low, p.words * 32, bitmap, s));
    __syncthreads();
    u32 count = 0;
    for (u32 i = lane_id(); i < share; i += kWarp) count += __popc(own[i]);
    count = __reduce_add_sync(kAllLanes, count);
    if (lane_id() == 0) s.counts[warp_in_block()] = count, s.beyond[warp_in_block()] = beyond;
    __syncthreads();

    const u32 each = lane_id() < kWarps ? s.counts[lane_id()] : 0;
    const u32 before = __reduce_add_sync(kAllLanes, lane_id() < warp_in_block() ? each : 0);
    if (p.columns && count > 0) {
      u32* out = p.columns + p.counts[row] + found + before;
      write_marked(own, share, low + warp_in_block() * share * 32, s.staged[warp_in_block()], out);
    }
    found += __reduce_add_sync(kAllLanes, each);
    low = __reduce_min_sync(kAllLanes, s.beyond[lane_id() % kWarps]);
  }
  if (!p.columns && threadIdx.x == 0) p.counts[row] = found;
}
