// top_k_warp: the k best of each row of at most 128 keys. A warp sorts its row in registers, and shares no memory.
// Keys are XORed with `flip` on the way in and out, so that the best is always the lowest.
#include "common/bitonic.cuh"
#include "sort/top_k/ranked.cuh"

using Key = KEY;
constexpr bool kPositions = POSITIONS;

template <u32 kItems>
__device__ inline void sort_row(const TopKParams& p, u64 row) {
  const Key* keys = reinterpret_cast<const Key*>(p.keys) + row * p.row_len;
  Ranked<Key, kPositions> items[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    // Padding that ties with a key loses by position.
    const u32 position = i * kWarp + lane_id();
    items[i] = {position < p.row_len ? Key(keys[position] ^ p.flip) : ~Key(0), position};
  }
  warp_sort(items);
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 rank = i * kWarp + lane_id();
    if (rank >= p.k) continue;
    reinterpret_cast<Key*>(p.keys_out)[row * p.k + rank] = Key(items[i].key ^ p.flip);
    if (kPositions) p.positions_out[row * p.k + rank] = items[i].position;
  }
}

extern "C" __global__ void top_k_warp(const TopKParams p) {
  const u64 row = warp_in_grid();
  if (row >= p.rows) return;
  if (p.row_len <= kWarp) {
    sort_row<1>(p, row);
  } else if (p.row_len <= 2 * kWarp) {
    sort_row<2>(p, row);
  } else {
    sort_row<4>(p, row);
  }
}
