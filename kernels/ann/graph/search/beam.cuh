// A warp's sorted list of the nearest nodes visited so far, in shared memory.
// An item is a distance, a node and, in the lowest bit, whether the node's edges have been expanded.
// Its loops are short, and unrolling them only adds instructions.
#pragma once
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

__device__ inline u64 beam_item(u32 distance, u32 node) { return make_key(distance, node << 1); }
__device__ inline u32 node_of(u64 item) { return key_id(item) >> 1; }

struct Beam {
  u64* items;     // Whole groups of 32, all in order. Those past `width` have left the beam.
  u64* arrivals;  // Room for one item a lane, aligned to 16 bytes.
  u32 width;
  u32 filled = 0;      // The items in the beam.
  u32 first_open = 0;  // Items before this have been expanded.

  __device__ u32 groups() const { return (width + kWarp - 1) / kWarp; }

  __device__ void clear() {
#pragma unroll 1
    for (u32 group = 0; group < groups(); group++) items[group * kWarp + lane_id()] = kNoKey;
    __syncwarp();
  }

  // Merges in the item of each lane that `has` one. Their nodes must differ; one already listed is ignored.
  // A warp barrier must follow it.
  __device__ void merge(bool has, u64 mine) {
    bool enters = has & (mine < items[width - 1]);
    if (!__any_sync(kAllLanes, enters)) return;
    u32 place = count_below(mine);
    enters &= (items[place] ^ mine) > 1;
    const u32 entering = ballot(enters);
    if (entering == 0) return;
    place += arrivals_below(mine, entering, enters);
    filled = min(filled + __popc(entering), width);
    const u32 end = (filled + kWarp - 1) / kWarp * kWarp;
    enters &= place < end;
    if (!enters) place = kNoId;
    first_open = min(first_open, __reduce_min_sync(kAllLanes, place));
    make_room(place, __popc(ballot(enters)), end);
    if (enters) items[place] = mine;
  }

  // Marks and returns the nearest node that has not been expanded, or `kNoId`.
  __device__ u32 expand() {
#pragma unroll 1
    for (; first_open < filled; first_open += kWarp) {
      const u32 at = first_open + lane_id();
      u32* id = reinterpret_cast<u32*>(items + at);
      const u32 mine = at < filled ? *id : 1, first = __reduce_min_sync(kAllLanes, mine & 1 ? kNoId : at);
      if (first == kNoId) continue;
      if (at == first) *id = mine | 1;
      __syncwarp();
      const u32 node = __shfl_sync(kAllLanes, mine, first - first_open) >> 1;
      first_open = first + 1;
      return node;
    }
    return kNoId;
  }

 private:
  // It never counts the last item of all, so the result is always an item's place.
  __device__ u32 count_below(u64 item) const {
    u32 count = 0;
#pragma unroll 1
    for (u32 left = groups(); left > 1; left -= left / 2) {
      if (items[count + left / 2 * kWarp - 1] < item) count += left / 2 * kWarp;
    }
#pragma unroll
    for (u32 step = kWarp / 2; step; step /= 2) {
      if ((items + count)[step - 1] < item) count += step;
    }
    return count;
  }

  __device__ u32 arrivals_below(u64 mine, u32 entering, bool enters) const {
    arrivals[place_with_first(entering, enters)] = enters ? mine : kNoKey;
    __syncwarp();
    u32 count = 0;
    const ulonglong2* pairs = reinterpret_cast<const ulonglong2*>(arrivals);
#pragma unroll 1
    for (i32 left = __popc(entering); left > 0; left -= 4, pairs += 2) {
      count += (pairs[0].x < mine) + (pairs[0].y < mine) + (pairs[1].x < mine) + (pairs[1].y < mine);
    }
    return count;
  }

  // Frees the places that `count` lanes name, all before `end`. Items move up, a group at a time from the top, by the
  // number of places freed below them.
  __device__ void make_room(u32 place, u32 count, u32 end) {
#pragma unroll 1
    do {
      end -= kWarp;
      // The shift gives 0 for a place in any other group, since a lower one wraps around.
      const u32 freed = __reduce_or_sync(kAllLanes, __funnelshift_lc(0, 1, place - end));
      u64* to = items + end + lane_id();
      const u64 moved = *(to - (count - __popc(freed >> lane_id())));
      __syncwarp();
      *to = moved;
      count -= __popc(freed);
    } while (count);
    __syncwarp();
  }
};
