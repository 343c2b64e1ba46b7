// Aggregates of consecutive rows, lanes and tiles, always in the same order, so that float sums are reproducible.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "sort/scan/ops.cuh"

constexpr u32 kHasEnd = 1;    // A segment ends in the aggregate, and the state covers only the rows after the last end.
constexpr u32 kHasValue = 2;  // One of the rows that the state covers is not null.

template <typename ScanOp>
struct Aggregate {
  using State = typename ScanOp::State;
  State state;
  u32 flags;

  __device__ static Aggregate empty(const ScanOp& op) { return {op.identity(), 0}; }

  __device__ Aggregate then(const ScanOp& op, Aggregate next) const {
    if (!(next.flags & kHasEnd)) next = {op.combine(state, next.state), flags | next.flags};
    return next;
  }

  // Whole warp.
  __device__ Aggregate of_lane(u32 lane) const {
    Aggregate aggregate;
#pragma unroll
    for (u32 i = 0; i < State::kParts; ++i) aggregate.state.parts[i] = __shfl_sync(kAllLanes, state.parts[i], lane);
    aggregate.flags = __shfl_sync(kAllLanes, flags, lane);
    return aggregate;
  }

  // Whole warp. The aggregate of this lane and all below it.
  __device__ Aggregate through_lanes(const ScanOp& op) const {
    Aggregate aggregate = *this;
#pragma unroll
    for (u32 step = 1; step < kWarp; step *= 2) {
      const Aggregate below = aggregate.of_lane((lane_id() - step) % kWarp);
      if (lane_id() >= step) aggregate = below.then(op, aggregate);
    }
    return aggregate;
  }
};

// The tiles' aggregates, as a tree: a node of level 0 is a tile, and one of the next level is 32 nodes. What comes
// before a tile is, at each level, the earlier siblings of its ancestor. Unlike a decoupled look-back, which takes
// whatever is ready, this always reads the same nodes, and no node waits on a chain longer than the tree is high.
// Ordering: a node is written once, as words that each hold a mark beside 32 bits of state, accessed atomically at
//   device scope. No other data is read on the strength of a word, so relaxed order is enough.
// Progress: a node is published by its last tile, from nodes of earlier tiles, whose blocks have already started.
template <typename ScanOp>
struct AggregateTree {
  static constexpr u32 kParts = ScanOp::State::kParts;
  static constexpr u32 kLevelBits = 5;
  static constexpr u32 kMaxLevels = 7;
  static constexpr u32 kPublished = 4;

  u64* words;  // Zeroed, with room for `tiles + tiles / 31` nodes.
  u32 tiles;
  u32 tile;

  __device__ u32 levels() const { return tile ? (31 - __clz(tile)) / kLevelBits + 1 : 0; }
  __device__ u32 ancestor(u32 level) const { return tile >> kLevelBits * level; }
  __device__ bool ends_parent(u32 level) const { return ancestor(level) % kWarp == kWarp - 1; }

  __device__ u64* node(u32 level, u32 index) const {
    for (u32 below = 0; below < level; ++below) index += tiles >> kLevelBits * below;
    return words + u64(index) * kParts;
  }

  // Whole warp.
  __device__ Aggregate<ScanOp> earlier_siblings(const ScanOp& op, u32 level) const {
    Aggregate<ScanOp> aggregate = Aggregate<ScanOp>::empty(op);
    const u64* sibling = node(level, ancestor(level) / kWarp * kWarp + lane_id());
    for (bool waits = lane_id() < ancestor(level) % kWarp; ballot(waits);) {
      if (!waits) continue;
      aggregate.flags = ~0u;
#pragma unroll
      for (u32 i = 0; i < kParts; ++i) {
        const u64 word = load_relaxed(sibling + i);
        aggregate.state.parts[i] = u32(word);
        aggregate.flags &= u32(word >> 32);
      }
      waits = !aggregate.flags;
    }
    return aggregate.through_lanes(op).of_lane(kWarp - 1);
  }

  // One whole warp of the tile's block calls this. It publishes the tile, and each node that ends with it.
  __device__ void publish(const ScanOp& op, Aggregate<ScanOp> aggregate) const {
    for (u32 level = 0;; ++level) {
      u64* own = node(level, ancestor(level));
#pragma unroll
      for (u32 i = 0; i < kParts; ++i) {
        if (lane_id() == 0) store_relaxed(own + i, u64(aggregate.flags | kPublished) << 32 | aggregate.state.parts[i]);
      }
      if (!ends_parent(level)) return;
      aggregate = earlier_siblings(op, level).then(op, aggregate);
    }
  }
};
