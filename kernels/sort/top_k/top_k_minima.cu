// top_k_minima: the level above `level`, with its padding. A warp reads 1,024 nodes, 16 bytes to a lane, and writes 32.
// If `makes_two` is set, which takes keys with no nulls, the least of those 32 is also a node of the next level.
// A node whose 32 reach outside the rows lies in no segment, and is written without reading them.
#include "sort/top_k/levels.cuh"

extern "C" __global__ void __launch_bounds__(256) top_k_minima(const SelectionParams p) {
  const Level below(p, p.level), above(p, p.level + 1);
  const u64 first = warp_in_grid() * kWarp;
  // Levels lie one after another, so this is the warp's node in the second.
  const u64 own_node = above.start + above.len + warp_in_grid();
  if (first >= above.len) {
    const bool pads = p.makes_two && warp_in_grid() < level_above(above.len);
    if (pads && lane_id() == 0) reinterpret_cast<Key*>(p.minima)[own_node] = kHighest;
    return;
  }
  const u64 begin = p.level ? 0 : p.first_row - row_of_first_node(p), end = p.level ? below.len : begin + p.rows;
  // This warp's nodes from `least` and below `most` are whole.
  const u32 least = first == 0 && begin, most = u32(min(end / kFan - min(end / kFan, first), u64(kWarp)));
  Key* out = reinterpret_cast<Key*>(p.minima) + above.start + first;

  Key lowest_of_all = kHighest;
  below.with_ranks([&](auto zero, auto rank_of) {
    using Stored = decltype(zero);
    constexpr u32 kInVector = 16 / sizeof(Stored), kVectors = kFan / kInVector, kBatch = kVectors < 8 ? kVectors : 8;
    struct alignas(16) Vector {
      Stored keys[kInVector];
    };
    const Vector* vectors = reinterpret_cast<const Vector*>(below.nodes) + first * kVectors;
#pragma unroll 1
    for (u32 batch = lane_id(); batch < kVectors * kWarp; batch += kBatch * kWarp) {
      const auto is_whole = [&](u32 vector) { return vector >= least * kVectors && vector < most * kVectors; };
      Vector loaded[kBatch] = {};
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        if (is_whole(batch + i * kWarp)) loaded[i] = vectors[batch + i * kWarp];
      }
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        const u32 vector = batch + i * kWarp;
        const bool has_nulls = p.validity && is_whole(vector);
        const u32 valid = has_nulls ? below.validity.bits(first * kFan + vector * kInVector, kInVector) : ~0u;
        Key lowest = kHighest;
#pragma unroll
        for (u32 j = 0; j < kInVector; ++j) {
          if (valid >> j & 1) lowest = min(lowest, rank_of(loaded[i].keys[j]));
        }
#pragma unroll
        for (u32 step = kVectors / 2; step; step /= 2) lowest = min(lowest, __shfl_xor_sync(kAllLanes, lowest, step));
        if (vector % kVectors == 0) out[vector / kVectors] = lowest;
        lowest_of_all = min(lowest_of_all, lowest);
      }
    }
  });
  if (p.makes_two) {
    lowest_of_all = least_in_warp(lowest_of_all);
    if (lane_id() == 0) reinterpret_cast<Key*>(p.minima)[own_node] = lowest_of_all;
  }
  if (p.validity) {
    const bool is_whole = lane_id() >= least && lane_id() < most;
    const bool has_valid = is_whole && below.validity.bits((first + lane_id()) * kFan, kFan);
    store_bits(p.minima_validity, above.start + first + lane_id(), ~u64(0), has_valid);
  }
}
