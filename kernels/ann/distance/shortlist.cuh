// Keeping the least keys of a stream: keys are appended to a list, which a warp cuts back when it fills.
#pragma once
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

struct Cut {
  u32 count;
  u64 bound;  // No kept key is above it.
};

// Moves the least of `count` distinct keys to the front of `out`, which may be `keys`, in no particular order.
// It keeps between `least` and `most` of them, or all if there are fewer. Whole warp; the keys must be visible to it.
__device__ __noinline__ Cut cut_shortlist(const u64* keys, u32 count, u32 least, u32 most, u64* out) {
  constexpr u32 kHeld = 8;
  u64 held[kHeld], low = kNoKey, high = 0;
#pragma unroll
  for (u32 i = 0; i < kHeld; i++) held[i] = i * kWarp + lane_id() < count ? keys[i * kWarp + lane_id()] : kNoKey;
  const auto for_each_key = [&](auto body) {
#pragma unroll
    for (u32 i = 0; i < kHeld; i++) body(held[i]);
    for (u32 at = kHeld * kWarp; at < count; at += kWarp) body(at + lane_id() < count ? keys[at + lane_id()] : kNoKey);
  };

  u64 bound = kNoKey - 1;
  if (count > most) {
    for_each_key([&](u64 key) { low = min(low, key), high = key == kNoKey ? high : max(high, key); });
    low = warp_min(low), high = warp_max(high);
    // The keys are distinct, so some bound between them keeps exactly `least`.
    while (true) {
      bound = low + (high - low) / 2;
      u32 kept = 0;
      for_each_key([&](u64 key) { kept += key <= bound; });
      kept = __reduce_add_sync(kAllLanes, kept);
      if (kept < least) low = bound + 1;
      else if (kept > most) high = bound;
      else break;
    }
  }

  u32 written = 0;
  for_each_key([&](u64 key) {
    __syncwarp();  // Writes go only to places that have been read.
    const u32 kept = ballot(key <= bound);
    if (key <= bound) out[written + lanes_before(kept)] = key;
    written += __popc(kept);
  });
  return {written, bound};
}
