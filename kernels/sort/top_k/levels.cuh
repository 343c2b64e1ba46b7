// The keys of a selection, under a tournament tree of minima. `top_k/cuda/launch.rs` explains the
// parameters.
// A node of level 0 is a row. Each node above holds the least rank of 32 nodes below, and is null if they all are.
// Levels take no notice of segments: one uses only the nodes that lie wholly inside it.
#pragma once
#include "sort/columns/order.cuh"
#include "sort/offsets/offsets.cuh"
#include "sort/segmented/validity.cuh"

// Narrower keys take the top bits of a `Key`, where they rank as a key of that width would.
using Key = KEY;
constexpr Key kHighest = ~Key(0);
constexpr u32 kFanBits = 5;
constexpr u32 kFan = 1 << kFanBits;

__device__ inline Key least_in_warp(Key rank) {
  return sizeof(Key) == 8 ? Key(warp_min(rank)) : __reduce_min_sync(kAllLanes, u32(rank));
}

__device__ inline u64 start_of(const SelectionParams& p, u64 segment) {
  return p.offsets ? Offsets{p.offsets, p.offset_width}[segment] : segment * p.row_len;
}

__device__ inline u64 out_start_of(const SelectionParams& p, u64 segment) {
  return p.offsets ? reinterpret_cast<const u64*>(p.out_offsets)[segment] : segment * p.k;
}

// Calls `action` with a zero of the type that has this width.
template <typename Action>
__device__ inline void with_width(u32 width, Action action) {
  if (sizeof(Key) == 8 || width == 4) return action(Key(0));
  if constexpr (sizeof(Key) == 4) width == 2 ? action(u16(0)) : action(u8(0));
}

template <typename Stored>
__device__ inline Key widened(Stored key) { return Key(key) << 8 * (sizeof(Key) - sizeof(Stored)); }

// Writes result `out`, which is `row` of the segment from `start`.
__device__ inline void emit(const SelectionParams& p, u64 out, u64 start, u64 row) {
  with_width(p.key_bytes, [&](auto key) {
    reinterpret_cast<decltype(key)*>(p.keys_out)[out] = reinterpret_cast<const decltype(key)*>(p.keys)[row];
  });
  if (p.positions_out) p.positions_out[out] = u32(row - start);
  if (p.valid_out) p.valid_out[out] = bit_at(p.validity, p.first_bit, row);
}

// The row of node 0, which may wrap below zero. It is chosen so that each 32 nodes are aligned in memory.
__device__ inline u64 row_of_first_node(const SelectionParams& p) {
  return p.first_row - ((reinterpret_cast<u64>(p.keys) >> (__ffs(p.key_bytes) - 1)) + p.first_row) % kFan;
}

// `level_lens` in `top_k/cuda/plan.rs` is the twin of this.
__device__ inline u64 level_above(u64 nodes) { return (nodes + kFan * kFan - 1) / (kFan * kFan) * kFan; }

struct Level {
  const u8* nodes;
  u32 width;
  u32 order;
  Validity validity;
  u64 start = 0;  // In the minima.
  u64 len;        // With its padding.

  __device__ Level(const SelectionParams& p, u32 level) : len(p.rows + kFan) {
    for (u32 below = 0; below < level; ++below) start += below ? len : 0, len = level_above(len);
    width = level ? sizeof(Key) : p.key_bytes;
    order = level ? 0 : p.order;
    nodes = level ? p.minima + start * sizeof(Key) : p.keys + i64(row_of_first_node(p)) * width;
    validity = {p.validity, p.first_bit, row_of_first_node(p)};
    if (level) validity = {reinterpret_cast<const u8*>(p.minima_validity), 0, start};
  }

  // Calls `action` with a zero of the nodes' type, and a function from one of them to its rank.
  template <typename Action>
  __device__ void with_ranks(Action action) const {
    const KeyOrder<Key> keys(order);
    with_width(width, [&](auto zero) {
      if (keys.only_flips()) return action(zero, [&](decltype(zero) key) { return widened(key) ^ keys.flip; });
      action(zero, [&](decltype(zero) key) { return keys.rank(widened(key)); });
    });
  }
};
