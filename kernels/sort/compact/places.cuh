// Where each tile's selected rows go: a decoupled look-back over groups of 32 tiles. A tile reads the earlier tiles of
// its group and the 32 groups before that, which is more than run at once, so it seldom waits on another's look-back.
// Ordering: a word holds its marks beside its count. Out of place nothing else is read on the strength of it, so relaxed
//   order is enough. In place a tile overwrites rows of earlier tiles, so each must have finished loading: a tile
//   publishes with release, after the barrier that ends its loads, and observes with acquire. A group's word is only
//   added to, so it carries the release of each of its tiles. The count before a group is released after the earlier
//   words were acquired, so it vouches for those tiles' loads too.
// Progress: tiles are claimed by atomic ticket, so a block waits only on blocks already started.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

struct Places {
  static constexpr u64 kOneTile = u64(1) << 57;         // A word counts the tiles that it covers, from this bit up.
  static constexpr u64 kWholeGroup = kWarp * kOneTile;
  static constexpr u64 kFromTheStart = u64(1) << 63;    // The word covers all earlier groups too.

  u64* tiles;   // Zeroed, a word for each tile,
  u64* groups;  // and for each group.
  bool in_place;

  __device__ u64 observe(const u64* word) const { return in_place ? load_acquire(word) : load_relaxed(word); }

  // One thread calls this.
  __device__ void publish(u32 tile, u32 count) const {
    if (in_place) fence();
    store_relaxed(tiles + tile, kOneTile + count);
    atomicAdd(groups + tile / kWarp, kOneTile + count);
  }

  // One whole warp calls this. Returns the count of all earlier tiles; a barrier then passes on what its lanes acquired.
  __device__ u64 look_back(u32 tile) const {
    const u32 group = tile / kWarp;
    u64 sibling = lane_id() < tile % kWarp ? 0 : kOneTile, before = 0;
    for (u32 end = group, complete = 0; !complete; end -= kWarp) {
      u64 earlier = lane_id() < end ? 0 : kFromTheStart | kWholeGroup;
      while (ballot(!sibling || !(earlier & kWholeGroup))) {
        if (!sibling) sibling = observe(tiles + group * kWarp + lane_id());
        if (!(earlier & kWholeGroup)) earlier = observe(groups + (end - 1 - lane_id()));
      }
      complete = ballot(earlier & kFromTheStart);
      if (lanes_before(complete) == 0) before += earlier % kOneTile;
    }
    before = team_sum(before + sibling % kOneTile);
    if (tile % kWarp == 0) {
      __syncwarp();
      if (in_place) fence();
      if (lane_id() == 0) atomicAdd(groups + group, kFromTheStart + before);
    }
    return before;
  }
};
