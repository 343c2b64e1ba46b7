// mark_runs: sets a bit of `starts` for the first row and for each that differs from the one before, and counts them.
// With `adds`, the bits that other columns set are kept. Each warp owns 32 words and one count.
#include "sort/reduce/keys.cuh"
#include "sort/columns/bit_runs.cuh"

// Whole warp. Lane w receives the bits of word w, as if no row were null.
template <typename Bits>
__device__ inline u32 changes(const MarkRunsParams& p, u64 first) {
  const KeyOrder<Bits> order(p.order);
  const Bits* keys = reinterpret_cast<const Bits*>(p.keys) + first;
  const u32 last = u32(min(p.len - first, u64(kWarp * kWarp))) - 1;
  Bits before = order.rank(keys[first ? -1 : 0]);
  u32 own = 0;
#pragma unroll 16
  for (u32 word = 0; word < kWarp; ++word) {
    const Bits rank = order.rank(keys[min(word * kWarp + lane_id(), last)]);
    // The last lane hands on its rank from the word before.
    const u32 bits = ballot(rank != __shfl_sync(kAllLanes, lane_id() == kWarp - 1 ? before : rank, lane_id() + 31));
    if (lane_id() == word) own = bits;
    before = rank;
  }
  return own;
}

extern "C" __global__ void mark_runs(const MarkRunsParams p) {
  const u64 first = warp_in_grid() * kWarp * kWarp, row = thread_in_grid() * kWarp;
  if (first >= p.len) return;
  u32 starts = 0;
  by_width(p.width, [&](auto bits) { starts = changes<decltype(bits)>(p, first); });
  if (row < p.len) {
    const u32 count = u32(min(p.len - row, u64(kWarp))), valid = bit_run(p.validity, p.first_bit + row, count);
    const u32 after_valid = valid << 1 | (row && bit_at(p.validity, p.first_bit, row - 1));
    starts = ((starts & valid) | (valid ^ after_valid) | (row == 0)) & low_bits(count);
    if (p.adds) starts |= p.starts[row / kWarp];
    p.starts[row / kWarp] = starts;
  }
  const u32 total = __reduce_add_sync(kAllLanes, u32(__popc(starts)));
  if (lane_id() == 0) p.counts[warp_in_grid()] = total;
}
