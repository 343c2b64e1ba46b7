// Single-pass prefix sums across tiles: Merrill and Garland's decoupled look-back.
// Ordering: every word holds its own status beside its data and is accessed atomically at device scope.
//   No other data is read on the strength of a word, so relaxed order is enough.
// Progress: tiles are claimed by atomic ticket, so a block waits only on blocks already started.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

// What a published sum covers. Zeroed memory reads as `kPending`.
constexpr u32 kPending = 0;
constexpr u32 kOwnTile = 1;
constexpr u32 kAllTilesSoFar = 2;

// Every thread must call this, once. `ticket` starts at zero.
__device__ inline u64 claim_tile(u64* ticket, u64& shared_tile) {
  if (threadIdx.x == 0) shared_tile = atomicAdd(ticket, u64(1));
  __syncthreads();
  return shared_tile;
}

// A sum takes one word for each 32 bits, and is whole when all of its words show the same status.
template <typename T>
struct TileSums {
  static constexpr u32 kWords = sizeof(T) / 4;
  u64* words;

  __device__ void publish(u64 tile, u32 status, T sum) const {
#pragma unroll
    for (u32 i = 0; i < kWords; ++i) store_relaxed(words + tile * kWords + i, u64(status) << 32 | u32(sum >> 32 * i));
  }

  __device__ u32 observe(u64 tile, T& sum) const {
    const u64 low = load_relaxed(words + tile * kWords);
    const u64 high = kWords == 2 ? load_relaxed(words + tile * kWords + 1) : low;
    sum = T(high << 32 | u32(low));
    return low >> 32 == high >> 32 ? u32(low >> 32) : kPending;
  }

  // One whole warp of the tile's block calls this. Returns the sum of all earlier tiles.
  __device__ T look_back(u64 tile, T own) const {
    if (lane_id() == 0) publish(tile, kOwnTile, own);
    T before = 0;
    for (u64 end = tile;; end -= kWarp) {
      T sum = 0;
      u32 status = lane_id() < end ? kPending : kAllTilesSoFar;
      while (ballot(status == kPending)) {
        if (status == kPending) status = observe(end - 1 - lane_id(), sum);
      }
      const u32 complete = ballot(status == kAllTilesSoFar);
      before += team_sum(lanes_before(complete) == 0 ? sum : T(0));
      if (complete) break;
    }
    if (lane_id() == 0) publish(tile, kAllTilesSoFar, before + own);
    return before;
  }
};

// Many columns of counts below 2^56, each followed by one thread. A word also holds the round in which it was
// written, and one from an earlier round reads as pending, so up to 64 launches can share one zeroing.
template <u32 kColumns>
struct TileCounts {
  static constexpr u32 kCountBits = 56;
  static constexpr u32 kWindow = 4;  // Tiles read at once, to overlap their latency.
  u64* column;
  u32 round;

  __device__ void publish(u64 tile, u32 status, u64 count) const {
    store_relaxed(column + tile * kColumns, u64(round * 4 + status) << kCountBits | count);
  }

  // Returns the count of all earlier tiles. Tile 0 must not call this, and publishes only `kAllTilesSoFar`.
  __device__ u64 look_back(u64 tile) const {
    u64 before = 0;
    for (u64 end = tile;;) {
      u64 words[kWindow];
#pragma unroll
      for (u32 i = 0; i < kWindow; ++i) words[i] = i < end ? load_relaxed(column + (end - 1 - i) * kColumns) : 0;
#pragma unroll
      for (u32 i = 0; i < kWindow; ++i) {
        const u32 tag = u32(words[i] >> kCountBits);
        if (tag <= round * 4 + kPending) break;
        before += words[i] & ((u64(1) << kCountBits) - 1);
        if (tag == round * 4 + kAllTilesSoFar) return before;
        --end;
      }
    }
  }
};
