// One thread's decoupled look-back, after Merrill and Garland: the count of one digit in all earlier tiles.
// Ordering: every word holds its own status beside its count and is accessed atomically at device scope.
//   No other data is read on the strength of a word, so relaxed order is enough.
// A word has 30 bits for its count, so the tiles form groups of under 2^30 keys, and a look-back stops at the start of
//   its group. A group's last tile leaves a 64-bit carry for the next group.
// The words are zeroed once. A pass leaves all of them `kGroupSoFar`, which the next, with the top bit flipped, reads
//   as `kPending`.
#pragma once
#include "common/ptx.cuh"
#include "sort/radix/digits.cuh"

struct DigitLookBack {
  static constexpr u32 kOwnTile = 1u << 30, kGroupSoFar = 2u << 30;  // Below both is `kPending`.
  static constexpr u32 kWindow = 4;                                  // Tiles read at once, to overlap their latency.

  u32* word;  // This tile's, with `kDigits` words from one tile to the next.
  u32 flip;

  __device__ DigitLookBack(u32* words, u32 tile, u32 step)
      : word(words + u64(tile) * kDigits + threadIdx.x), flip(step % 2 * kGroupSoFar) {}

  __device__ void publish_own(u32 count) const { store_relaxed(word, (kOwnTile | count) ^ flip); }

  // The count in the `earlier` tiles of the group that come before this one.
  __device__ u32 count_in_group(u32 earlier, u32 own) const {
    u32 before = 0, taken = 0;
    for (bool is_whole = false; !is_whole;) {
      const u32* end = word - taken * kDigits;
      const u32 left = earlier - taken;
      u32 seen[kWindow];
#pragma unroll
      for (u32 i = 0; i < kWindow; ++i) seen[i] = i < left ? load_relaxed(end - (i + 1) * kDigits) : kGroupSoFar ^ flip;
      bool takes = true;
#pragma unroll
      for (u32 i = 0; i < kWindow; ++i) {
        const u32 tagged = seen[i] ^ flip;
        takes &= !is_whole & (tagged >= kOwnTile);
        is_whole |= takes & (tagged >= kGroupSoFar);
        before += takes ? tagged : 0;
        taken += takes;
      }
    }
    before %= kOwnTile;
    store_relaxed(word, (kGroupSoFar | (before + own)) ^ flip);
    return before;
  }
};

// A carry is stored plus one, so that a zeroed word is pending.
__device__ inline void publish_carry(u64* carry, u64 count) { store_relaxed(carry, count + 1); }

__device__ inline u64 await_carry(const u64* carry) {
  u64 word;
  do word = load_relaxed(carry);
  while (word == 0);
  return word - 1;
}
