// A segment's way down the levels of minima.
// The k best rows lie under the k best nodes of any level, or at the segment's ends, outside that level's whole nodes.
// So the search starts at the first level where at most `capacity` nodes cover the segment, and descends with k of them.
// The work does not depend on the keys' order.
#pragma once
#include "sort/top_k/levels.cuh"

constexpr u32 kBatch = 8;

// The nodes of one level that may hold the best, in order: the segment's first few, those under the winners of the
// level above, and its last few. They are numbered from the first.
struct Candidates {
  Level level;
  u64 begin, len;  // Of the segment at this level.
  u32 head, under_winners, count;
  const u32* winners;

  __device__ u64 operator[](u32 i) const {
    if (i < head) return i;
    const u32 j = i - head;
    return j < under_winners ? head + u64(winners[j / kFan]) * kFan + j % kFan : len - (count - i);
  }

  __device__ bool is_null(u32 i) const { return level.validity.bytes && !level.validity[begin + (*this)[i]]; }

  // Calls `action(i, rank)` for `kBatch` candidates from `first`, `stride` apart. Those past the last have its rank.
  template <typename Action>
  __device__ void for_each_in_batch(u32 first, u32 stride, Action action) const {
    const KeyOrder<Key> order(level.order);
    Key keys[kBatch];
    with_width(level.width, [&](auto zero) {
      const auto* stored = reinterpret_cast<const decltype(zero)*>(level.nodes) + begin;
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) keys[i] = widened(stored[(*this)[min(first + i * stride, count - 1)]]);
    });
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      action(first + i * stride, order.only_flips() ? keys[i] ^ order.flip : order.rank(keys[i]));
    }
  }

  // Every thread must call this. Calls `action(i, rank)` for each candidate, with the highest rank for a null.
  // A warp reads the 32 under one node at once, which spares most of the arithmetic of `operator[]`.
  template <typename Action>
  __device__ void for_each_in_block(Action action) const {
    static_assert(kFan == kWarp);
    const KeyOrder<Key> order(level.order);
    // Padding in front makes a whole group of the first few. The top level has no winners, and needs none.
    const u32 listed = under_winners / kFan, padding = listed ? (0 - head) % kFan : 0, leading = padding != 0;
    const u32 skipped = listed ? u32((len - head) / kFan) - listed : 0;
    for (u32 group = warp_in_block() * kBatch; group * kFan < padding + count; group += blockDim.x / kWarp * kBatch) {
      const u32 first = group * kFan + lane_id() - padding;
      Key ranks[kBatch];
      with_width(level.width, [&](auto zero) {
        const auto* stored = reinterpret_cast<const decltype(zero)*>(level.nodes) + i64(begin + lane_id() - padding);
#pragma unroll
        for (u32 i = 0; i < kBatch; ++i) {
          const u32 own = group + i, winner = own - leading;
          const u32 source = winner < listed ? winners[winner] + leading : own ? own + skipped : 0;
          ranks[i] = first + i * kFan < count ? widened(stored[u64(source) * kFan]) : 0;
        }
      });
      if (order.only_flips()) {
        for (Key& rank : ranks) rank ^= order.flip;
      } else {
        for (Key& rank : ranks) rank = order.rank(rank);
      }
      if (level.validity.bytes) {
#pragma unroll
        for (u32 i = 0; i < kBatch; ++i) {
          if (first + i * kFan < count && is_null(first + i * kFan)) ranks[i] = kHighest;
        }
      }
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) {
        if (first + i * kFan < count) action(first + i * kFan, ranks[i]);
      }
    }
  }
};

struct Descent {
  const SelectionParams& p;
  u64 start, len, first_node;
  u32 k, top = 0;

  __device__ Descent(const SelectionParams& p, u64 segment)
      : p(p),
        start(start_of(p, segment)),
        len(start_of(p, segment + 1) - start),
        first_node(start - row_of_first_node(p)),
        k(u32(min(p.k, len))) {
    while (end_at(top) - begin_at(top) > p.capacity) ++top;
  }

  __device__ u64 begin_at(u32 level) const { return (first_node + (u64(1) << kFanBits * level) - 1) >> kFanBits * level; }
  __device__ u64 end_at(u32 level) const { return (first_node + len) >> kFanBits * level; }

  // `winners` are those of the level above, unless this is the top.
  __device__ Candidates candidates(u32 level, const u32* winners) const {
    const u64 begin = begin_at(level), end = end_at(level);
    const u32 head = u32(level == top ? end - begin : (0 - begin) % kFan), under_winners = level == top ? 0 : k * kFan;
    const u32 tail = level == top ? 0 : u32(end % kFan);
    return {Level(p, level), begin, end - begin, head, under_winners, head + under_winners + tail, winners};
  }
};
