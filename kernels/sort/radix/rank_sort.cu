// rank_sort: a stable sort of a few thousand rows, in which each goes to the count of those that come before it.
// The comparisons are quadratic, but all multiprocessors share them and no block waits for another.
// A block places 32 rows, one to a lane, and each of its warps compares them with its own stretches of the keys.
// Null `values` stand for each row's position, and a null output for one that is not wanted. No output may be an input.
#include "common/warp.cuh"
#include "sort/columns/order.cuh"
#include "sort/radix/values.cuh"

using Key = KEY;
using Rank = decltype(Key() + 0u);  // At least 32 bits.
constexpr u32 kThreads = 512;
constexpr u32 kItems = 8;
constexpr u32 kWarps = kThreads / kWarp;

struct alignas(16) RankVector {
  static constexpr u32 kRanks = 16 / sizeof(Rank);
  Rank ranks[kRanks];
};

// How many of a warp's worth of ranks `comes_first` holds for.
template <typename Test>
__device__ inline u32 count_where(const RankVector (&vectors)[kWarp / RankVector::kRanks], Test comes_first) {
  f32 count = 0;  // Exact, and added by another unit than the one that compares.
#pragma unroll
  for (u32 i = 0; i < kWarp / RankVector::kRanks; ++i) {
    const RankVector vector = vectors[i];
#pragma unroll
    for (u32 j = 0; j < RankVector::kRanks; ++j) if (comes_first(vector.ranks[j])) count += 1;
  }
  return u32(count);
}

extern "C" __global__ void __launch_bounds__(kThreads) rank_sort(const RankSortParams p) {
  __shared__ RankVector others[kWarps][kItems][kWarp / RankVector::kRanks];
  __shared__ u32 counts[kWarps][kWarp];
  const KeyOrder<Key> order(p.order);
  const Key* keys = reinterpret_cast<const Key*>(p.keys);
  const Rank mask = p.key_bits == 0 ? 0 : ~Rank(0) >> (8 * sizeof(Rank) - p.key_bits);
  const u32 first_row = blockIdx.x * kWarp, row = first_row + lane_id(), last = p.len - 1;
  const bool writes_row = warp_in_block() == 0 && row <= last;
  const Key key = keys[min(row, last)];
  const u64 value = writes_row && p.values ? load_value(p.values, p.value_width, row) : row;

  u32 count = 0;
  for (u32 first = warp_in_block() * kWarp; first <= last; first += kItems * kThreads) {
    Key loaded[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) loaded[i] = keys[min(first + i * kThreads + lane_id(), last)];
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      // Padding has the highest rank and a later position, so it comes before no row.
      const Rank rank = first + i * kThreads + lane_id() <= last ? order.rank(loaded[i]) & mask : mask;
      others[warp_in_block()][i][lane_id() / RankVector::kRanks].ranks[lane_id() % RankVector::kRanks] = rank;
    }
    __syncwarp();
    const Rank own = order.rank(key) & mask;
#pragma unroll 1
    for (u32 i = 0, start = first; i < kItems && start <= last; ++i, start += kThreads) {
      const auto& ranks = others[warp_in_block()][i];
      if (start < first_row) count += count_where(ranks, [&](Rank other) { return other <= own; });
      else count += count_where(ranks, [&](Rank other) { return other < own; });
    }
  }
  counts[warp_in_block()][lane_id()] = count;
  __syncthreads();
  if (warp_in_block() != 0) return;

  u32 position = lanes_before(__match_any_sync(kAllLanes, Rank(order.rank(key) & mask)));
#pragma unroll
  for (u32 warp = 0; warp < kWarps; ++warp) position += counts[warp][lane_id()];
  if (writes_row && p.keys_out) reinterpret_cast<Key*>(p.keys_out)[position] = key;
  if (writes_row && p.values_out) store_value(p.values_out, p.value_width, position, value);
}
