// Where each tile's selected rows go: a decoupled look-back that can also order the tiles' other accesses.
// Ordering: a tile's status and count share one word. Out of place nothing else is read on the strength of it, so
//   relaxed order is enough. In place a tile overwrites rows of earlier tiles, so each must have finished loading:
//   a tile publishes with release, after the barrier that ends its loads, and observes with acquire. A count that covers
//   all tiles so far is released after those tiles' words were acquired, so it vouches for their loads too.
// Progress: tiles are claimed by atomic ticket, so a block waits only on blocks already started.
#pragma once
#include "common/look_back.cuh"

struct Places {
  static constexpr u32 kCountBits = 62;
  static constexpr u32 kWindow = 4;  // Words that a lane reads at once.
  u64* words;
  bool in_place;

  __device__ static u32 status(u64 word) { return u32(word >> kCountBits); }

  __device__ void publish(u64 tile, u32 status, u64 count) const {
    const u64 word = u64(status) << kCountBits | count;
    in_place ? store_release(words + tile, word) : store_relaxed(words + tile, word);
  }

  // One whole warp calls this. Returns the count of all earlier tiles; a barrier then passes on what its lanes acquired.
  __device__ u64 look_back(u64 tile) const {
    u64 before = 0;
    for (u64 end = tile, complete = 0; !complete; end -= kWindow * kWarp) {
      u64 seen[kWindow];
#pragma unroll
      for (u32 i = 0; i < kWindow; ++i) seen[i] = i * kWarp + lane_id() < end ? 0 : u64(kAllTilesSoFar) << kCountBits;
#pragma unroll
      for (u32 i = 0; i < kWindow && !complete; ++i) {
        while (ballot(status(seen[i]) == kPending)) {
#pragma unroll
          for (u32 j = i; j < kWindow; ++j) {
            if (status(seen[j]) == kPending) seen[j] = load_relaxed(words + (end - 1 - j * kWarp - lane_id()));
          }
        }
        complete = ballot(status(seen[i]) == kAllTilesSoFar);
        if (lanes_before(u32(complete)) == 0) before += seen[i] & ((u64(1) << kCountBits) - 1);
      }
    }
    if (in_place) fence();
    return team_sum(before);
  }
};
