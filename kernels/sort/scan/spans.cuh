// Folds over consecutive rows, lanes and tiles, always in the same order, so that floats get the same bits every time.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "sort/scan/folds.cuh"

constexpr u32 kHasEnd = 1;    // A segment ends in the span, and the state covers only the rows after the last end.
constexpr u32 kHasValue = 2;  // One of the rows that the state covers is not null.

template <typename Fold>
struct Span {
  using State = typename Fold::State;
  State state;
  u32 flags;

  __device__ static Span empty(const Fold& fold) { return {fold.identity(), 0}; }

  __device__ Span then(const Fold& fold, Span next) const {
    if (!(next.flags & kHasEnd)) next = {fold.combine(state, next.state), flags | next.flags};
    return next;
  }

  // Whole warp.
  __device__ Span of_lane(u32 lane) const {
    Span span;
#pragma unroll
    for (u32 i = 0; i < State::kPieces; ++i) span.state.pieces[i] = __shfl_sync(kAllLanes, state.pieces[i], lane);
    span.flags = __shfl_sync(kAllLanes, flags, lane);
    return span;
  }

  // Whole warp. The span of this lane and all below it.
  __device__ Span through_lanes(const Fold& fold) const {
    Span span = *this;
#pragma unroll
    for (u32 step = 1; step < kWarp; step *= 2) {
      const Span below = span.of_lane((lane_id() - step) % kWarp);
      if (lane_id() >= step) span = below.then(fold, span);
    }
    return span;
  }
};

// The tiles' spans, as a tree: a node of level 0 is a tile, and one of the next level is 32 nodes. What comes before a
// tile is, at each level, the earlier siblings of its ancestor. Unlike a decoupled look-back, which takes whatever is
// ready, this always reads the same nodes, and no node waits on a chain longer than the tree is high.
// Ordering: a node is written once, as words that each hold a mark beside 32 bits of state, accessed atomically at
//   device scope. No other data is read on the strength of a word, so relaxed order is enough.
// Progress: a node is published by its last tile, from nodes of earlier tiles, whose blocks have already started.
template <typename Fold>
struct SpanTree {
  static constexpr u32 kPieces = Fold::State::kPieces;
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
    return words + u64(index) * kPieces;
  }

  // Whole warp.
  __device__ Span<Fold> earlier_siblings(const Fold& fold, u32 level) const {
    Span<Fold> span = Span<Fold>::empty(fold);
    const u64* sibling = node(level, ancestor(level) / kWarp * kWarp + lane_id());
    for (bool waits = lane_id() < ancestor(level) % kWarp; ballot(waits);) {
      if (!waits) continue;
      span.flags = ~0u;
#pragma unroll
      for (u32 i = 0; i < kPieces; ++i) {
        const u64 word = load_relaxed(sibling + i);
        span.state.pieces[i] = u32(word);
        span.flags &= u32(word >> 32);
      }
      waits = !span.flags;
    }
    return span.through_lanes(fold).of_lane(kWarp - 1);
  }

  // One whole warp of the tile's block calls this. It publishes the tile, and each node that ends with it.
  __device__ void publish(const Fold& fold, Span<Fold> span) const {
    for (u32 level = 0;; ++level) {
      u64* own = node(level, ancestor(level));
#pragma unroll
      for (u32 i = 0; i < kPieces; ++i) {
        if (lane_id() == 0) store_relaxed(own + i, u64(span.flags | kPublished) << 32 | span.state.pieces[i]);
      }
      if (!ends_parent(level)) return;
      span = earlier_siblings(fold, level).then(fold, span);
    }
  }
};
