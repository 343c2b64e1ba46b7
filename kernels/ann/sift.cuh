// Picking the allowed rows out of a finished beam.
#pragma once
#include "ann/beam.cuh"
#include "ann/mask.cuh"

struct Sieve {
  const u32* node_rows;
  const u32* mask;
  u32 k, reach, depth;

  // Whole warp. Writes the rows of the first `depth` allowed nodes among `count` items to `out`, which may be `items`, and
  // returns their number. That is 0 if the first `reach` nodes hold fewer than `k` of them.
  __device__ u32 take(const u64* items, u32 count, u64* out) const {
    u32 taken = 0, within_reach = 0;
#pragma unroll 1
    for (u32 first = 0; first < count && taken < depth; first += kWarp) {
      const u32 at = first + lane_id(), row = at < count ? node_rows[node_of(items[at])] : kNoId;
      __syncwarp();  // Writes go only to places that have been read.
      const bool allowed = row != kNoId && in_mask(mask, row);
      const u32 passing = ballot(allowed), place = taken + lanes_before(passing);
      if (allowed && place < depth) out[place] = row;
      taken += __popc(passing);
      within_reach += __popc(ballot(allowed && at < reach));
    }
    return mask && within_reach < k ? 0 : min(taken, depth);
  }
};
