// Where each tile's selected rows go: a decoupled look-back over groups of 32 tiles. A tile reads the earlier tiles of
// its group and the 32 groups before that, which is more than run at once, so it seldom waits on another's look-back.
// Ordering: a word holds its marks beside its count, and nothing else is read on the strength of a count, so relaxed
//   order is enough. In place, a tile also overwrites rows of up to two earlier tiles, which must have finished loading.
//   So after the barrier that ends its loads, a tile marks itself loaded with release, and a writer acquires that mark.
// Progress: tiles are claimed by atomic ticket, wait only on earlier ones, and publish and mark before they wait.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

struct TileStates {
  static constexpr u64 kOneTile = u64(1) << 57;  // From this bit up, a word counts the tiles that it covers.
  static constexpr u64 kWholeGroup = kWarp * kOneTile;
  static constexpr u64 kFromTheStart = u64(1) << 63;  // A group's word covers all earlier groups too.
  static constexpr u64 kLoaded = u64(1) << 63;        // A tile has loaded all of its rows.
  static constexpr u32 kGroupStride = 16;             // A cache line for each, since many blocks poll it.

  u64* tiles;   // Zeroed: a word for each tile,
  u64* groups;  // and a stride for each group.

  // One thread calls this, and later `mark_loaded`.
  __device__ void publish(u32 tile, u32 count) const {
    store_relaxed(tiles + tile, kOneTile + count);
    atomicAdd(groups + tile / kWarp * kGroupStride, kOneTile + count);
  }

  __device__ void mark_loaded(u32 tile, u32 count) const { store_release(tiles + tile, kLoaded + kOneTile + count); }

  // One whole warp calls this. Returns the count of all earlier tiles.
  __device__ u64 look_back(u32 tile) const {
    const u32 group = tile / kWarp;
    u64 sibling = lane_id() < tile % kWarp ? 0 : kOneTile;
    u64 earlier = lane_id() < group ? 0 : kFromTheStart | kWholeGroup;
    u32 complete = ballot(earlier & kFromTheStart);
    for (;; __nanosleep(200)) {
      if (!sibling) sibling = load_relaxed(tiles + (group * kWarp + lane_id()));
      if (!complete || !(earlier & kWholeGroup)) earlier = load_relaxed(groups + (group - 1 - lane_id()) * kGroupStride);
      complete = ballot(earlier & kFromTheStart);
      if (complete && !ballot(!sibling || !(earlier & kWholeGroup))) break;
    }
    const u64 before = team_sum(sibling % kOneTile + (lanes_before(complete) ? 0 : earlier % kOneTile));
    if (tile % kWarp == 0 && lane_id() == 0) atomicAdd(groups + group * kGroupStride, kFromTheStart + before);
    return before;
  }

  // One whole warp calls this, before the tile overwrites `count` rows from `position` on. A barrier must follow.
  __device__ void await_loaded(u32 tile, u32 tile_rows, u64 position, u32 count) const {
    if (lane_id() >= 2 || count == 0) return;
    const u64 owner = (position + lane_id() * (count - 1)) / tile_rows;
    while (owner < tile && !(load_acquire(tiles + owner) & kLoaded)) {}
  }
};
