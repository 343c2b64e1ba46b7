// Picking the allowed rows out of a finished beam.
#pragma once
#include "ann/graph/search/beam.cuh"
#include "ann/graph/search/mask.cuh"

struct PostFilter {
  const u32* node_rows;
  const u32* mask;
  u32 k, reach, depth, most;

  // Whole warp. Writes the rows of the first `depth` allowed nodes among `count` items to `out`, which may be `items`, and
  // returns their number. Those that tie with the last are taken too, up to `most`, since their codes cannot order them.
  // The number is 0 if the first `reach` nodes hold fewer than `k` allowed ones.
  __device__ u32 take(const u64* items, u32 count, u64* out) const {
    u32 taken = 0, within_reach = 0, cut = ~0u;
#pragma unroll 1
    for (u32 first = 0; first < count; first += kWarp) {
      const u32 at = first + lane_id();
      const u64 item = at < count ? items[at] : kNoKey;
      const u32 row = at < count ? node_rows[node_of(item)] : kNoId;
      __syncwarp();  // Writes go only to places that have been read.
      const bool allowed = row != kNoId && in_mask(mask, row);
      const u32 place = taken + lanes_before(ballot(allowed));
      cut = __reduce_min_sync(kAllLanes, allowed && place + 1 == depth ? key_rank(item) : cut);
      const bool takes = allowed && key_rank(item) <= cut && place < most;
      if (takes) out[place] = row;
      taken += __popc(ballot(takes));
      within_reach += __popc(ballot(allowed && at < reach));
      if (__any_sync(kAllLanes, key_rank(item) > cut)) break;
    }
    return mask && within_reach < k ? 0 : taken;
  }
};
