// Picking the allowed rows out of a finished beam.
#pragma once
#include "ann/keys.cuh"
#include "ann/mask.cuh"
#include "common/warp.cuh"

struct Sieve {
  const u32* node_rows;
  const u32* mask;
  u32 k, reach, depth;

  // Whole warp. Writes the rows of the first `depth` allowed nodes among `node_at(0)` to `node_at(count - 1)`, and
  // returns their number. That is 0 if the first `reach` nodes hold fewer than `k` of them.
  template <typename NodeAt>
  __device__ u32 take(NodeAt node_at, u32 count, u64* out) const {
    u32 taken = 0, within_reach = 0;
    for (u32 first = 0; first < count && taken < depth; first += kWarp) {
      const u32 at = first + lane_id(), node = at < count ? node_at(at) : kNoId;
      const u32 row = node == kNoId ? kNoId : node_rows[node];
      const bool allowed = row != kNoId && in_mask(mask, row);
      const u32 passing = ballot(allowed), place = taken + lanes_before(passing);
      if (allowed && place < depth) out[place] = row;
      taken += __popc(passing);
      within_reach += __popc(ballot(allowed && at < reach));
    }
    return mask && within_reach < k ? 0 : min(taken, depth);
  }
};
