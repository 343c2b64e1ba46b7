// A warp's sorted list of the nearest nodes met so far, in shared memory.
// An item is a distance, a node and, in the lowest bit, whether the node's edges have been followed.
// Its loops are short, and unrolling them only adds instructions.
#pragma once
#include "ann/keys.cuh"
#include "common/warp.cuh"

__device__ inline u64 beam_item(u32 distance, u32 node) { return make_key(distance, node << 1); }
__device__ inline u32 node_of(u64 item) { return key_id(item) >> 1; }

struct Beam {
  u64* items;
  u64* arrivals;  // Room for one item a lane, aligned to 16 bytes.
  u32 width;
  u32 filled = 0;      // Items from here on are `kNoKey`.
  u32 first_open = 0;  // Items before this have been followed.

  __device__ void clear() {
#pragma unroll 1
    for (u32 at = lane_id(); at < width; at += kWarp) items[at] = kNoKey;
    __syncwarp();
  }

  // Merges in each lane's item, or none for `kNoKey`. The lanes' nodes must differ; one already listed is ignored.
  __device__ void merge(u64 mine) {
    bool enters = mine < items[width - 1];
    if (!__any_sync(kAllLanes, enters)) return;
    u32 place = 0;
#pragma unroll 1
    for (u32 left = width; left > 1; left -= left / 2) {
      if (items[place + left / 2 - 1] < mine) place += left / 2;
    }
    enters = enters && (items[place] ^ mine) > 1;
    const u32 entering = ballot(enters), count = __popc(entering);
    if (count == 0) return;
    arrivals[place_with_first(entering, enters)] = enters ? mine : kNoKey;
    __syncwarp();
#pragma unroll 1
    for (u32 other = 0; other < count; other += 2) {
      const ulonglong2 pair = *reinterpret_cast<const ulonglong2*>(arrivals + other);
      place += (pair.x < mine) + (pair.y < mine);
    }
    if (!enters) place = kNoId;

    // Old items move up, 32 places at a time from the top, by the number of new items placed below them.
    const u32 lowest = __reduce_min_sync(kAllLanes, place);
    filled = min(filled + count, width);
    first_open = min(first_open, lowest);
#pragma unroll 1
    for (u32 group = (filled - 1) / kWarp + 1; group-- > lowest / kWarp;) {
      const u32 taken = __reduce_or_sync(kAllLanes, place / kWarp == group ? 1u << place % kWarp : 0u);
      const u32 at = group * kWarp + lane_id(), shift = __popc(ballot(place / kWarp < group)) + lanes_before(taken);
      const bool moves = at < filled && shift && !(taken >> lane_id() & 1);
      const u64 moved = moves ? items[at - shift] : 0;
      __syncwarp();
      if (moves) items[at] = moved;
    }
    if (place < width) items[place] = mine;
    __syncwarp();
  }

  // Marks and returns the nearest node that has not been followed, or `kNoId`. A warp barrier must precede it.
  __device__ u32 follow() {
#pragma unroll 1
    for (; first_open < filled; first_open += kWarp) {
      const u32 at = first_open + lane_id();
      const u64 mine = at < filled ? items[at] : kNoKey;
      const u32 open = ballot(!(mine & 1));
      if (!open) continue;
      const u32 lane = __ffs(open) - 1;
      if (lane_id() == lane) items[at] = mine | 1;
      __syncwarp();
      first_open += lane + 1;
      return __shfl_sync(kAllLanes, node_of(mine), lane);
    }
    return kNoId;
  }
};
