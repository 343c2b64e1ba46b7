// A block's sorted list of the nearest nodes visited so far, in shared memory. Its items are those of `Beam`.
// Every thread holds the same state. A merge writes a second list, which then becomes the first.
#pragma once
#include "ann/graph/search/beam.cuh"

template <u32 kThreads>
struct WideBeam {
  struct Storage {
    u64 arrivals[kThreads];
    u32 counts[2];  // Zeroed by the caller. Merges take turns, so that one is reset while the other is in use.
  };

  Storage& storage;
  u64* items;
  u64* spare;
  u32 width;
  u32 filled = 0, turn = 0;
  u32 expanded = 0;  // The next merge marks the items before this as expanded.

  __device__ bool has_room_for(u64 item) const { return item < (filled < width ? kNoKey : items[width - 1]); }

  // Whole block. Merges in each thread's item, or none for `kNoKey`. The threads' nodes must differ; one already listed
  // is ignored.
  __device__ void merge(u64 mine) {
    bool enters = has_room_for(mine);
    u32 place = 0;
    if (enters && filled) {
#pragma unroll 1
      for (u32 left = filled + 1; left > 1; left -= left / 2) {
        if (items[place + left / 2 - 1] < mine) place += left / 2;
      }
      enters = place == filled || (items[place] ^ mine) > 1;
    }
    if (enters) storage.arrivals[atomicAdd(storage.counts + turn, 1u)] = mine;
    __syncthreads();

    const u32 count = storage.counts[turn];
    turn ^= 1;
    if (threadIdx.x == 0) storage.counts[turn] = 0;
    const auto arrivals_before = [&](u64 item) {
      u32 before = 0;
#pragma unroll 8
      for (u32 at = 0; at < count; at++) before += storage.arrivals[at] < item;
      return before;
    };
    if (enters) place += arrivals_before(mine);
    if (enters && place < width) spare[place] = mine;
#pragma unroll 1
    for (u32 at = threadIdx.x; at < filled; at += kThreads) {
      const u32 to = at + arrivals_before(items[at]);
      if (to < width) spare[to] = items[at] | (at < expanded);
    }
    __syncthreads();

    u64* const merged = spare;
    spare = items, items = merged;
    filled = min(filled + count, width), expanded = 0;
  }

  // Whole block. Takes the nearest `most` nodes that have not been expanded, and returns the one of this thread's `rank`
  // among them, or `kNoId`. It leaves `expanded` at 0 if there were none.
  __device__ u32 expand(u32 most, u32 rank) {
    u32 found = 0, node = kNoId;
#pragma unroll 1
    for (u32 first = 0; first < filled && found < most; first += kWarp) {
      const u32 at = first + lane_id();
      const u64 item = at < filled ? items[at] : kNoKey;
      const u32 open = ballot(!(item & 1));
      const u32 taken = ballot(!(item & 1) && found + lanes_before(open) < most);
      if (!taken) continue;
      // The lowest lane with more than `rank - found` taken lanes up to it.
      u32 lane = 0;
#pragma unroll
      for (u32 step = kWarp / 2; step; step /= 2) lane += u32(__popc(taken & ((1u << (lane + step)) - 1))) <= rank - found ? step : 0;
      const u32 theirs = __shfl_sync(kAllLanes, node_of(item), lane);
      if (rank - found < u32(__popc(taken))) node = theirs;
      found += __popc(taken), expanded = first + kWarp - __clz(taken);
    }
    return node;
  }
};
