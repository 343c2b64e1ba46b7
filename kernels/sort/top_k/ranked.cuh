// A key with its position in its row, ordered as top-k wants: by key, then by position.
#pragma once
#include "common/warp.cuh"

// Without `kPositions` the position is neither compared nor exchanged, as equal keys cannot be told apart.
template <typename Key, bool kPositions = true>
struct Ranked {
  Key key;
  u32 position;

  __device__ bool operator<(const Ranked& other) const {
    if constexpr (!kPositions) {
      return key < other.key;
    } else if constexpr (sizeof(Key) <= 4) {
      return (u64(key) << 32 | position) < (u64(other.key) << 32 | other.position);
    } else {
      return key < other.key || (key == other.key && position < other.position);
    }
  }

  __device__ Ranked from_lane_xor(u32 mask) const {
    const Key other = __shfl_xor_sync(kAllLanes, key, mask);
    return {other, kPositions ? __shfl_xor_sync(kAllLanes, position, mask) : 0};
  }
};
