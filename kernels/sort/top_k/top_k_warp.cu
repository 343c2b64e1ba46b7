// top_k_warp: the k best of each row of at most 128 keys, with no nulls. A warp sorts its row in registers, and shares
// no memory. Without POSITIONS, the keys must be 8-byte integers, which their ranks give back.
#include "common/bitonic.cuh"
#include "sort/top_k/levels.cuh"
#include "sort/top_k/ranked.cuh"

constexpr bool kPositions = POSITIONS;

template <u32 kItems>
__device__ inline void sort_row(const SelectionParams& p, u64 row) {
  const KeyOrder<Key> order(p.order);
  const u64 start = row * p.row_len;
  Ranked<Key, kPositions> items[kItems];
  with_width(p.key_bytes, [&](auto zero) {
    const auto* keys = reinterpret_cast<const decltype(zero)*>(p.keys) + start;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      // Padding that ties with a key loses by position.
      const u32 position = i * kWarp + lane_id();
      const Key key = position < u32(p.row_len) ? widened(keys[position]) : 0;
      const Key rank = kPositions ? order.rank(key) : key ^ order.flip;
      items[i] = {position < u32(p.row_len) ? rank : kHighest, position};
    }
  });
  warp_sort(items);
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 out_position = i * kWarp + lane_id();
    if (out_position >= u32(p.k)) continue;
    if (kPositions) {
      emit(p, row * p.k + out_position, start, start + items[i].position);
    } else {
      reinterpret_cast<Key*>(p.keys_out)[row * p.k + out_position] = items[i].key ^ order.flip;
    }
  }
}

extern "C" __global__ void top_k_warp(const SelectionParams p) {
  const u64 row = warp_in_grid();
  if (row >= p.segments) return;
  if (p.row_len <= kWarp) {
    sort_row<1>(p, row);
  } else if (p.row_len <= 2 * kWarp) {
    sort_row<2>(p, row);
  } else {
    sort_row<4>(p, row);
  }
}
