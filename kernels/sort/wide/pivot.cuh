// The word that orders a wide key within its group. `wide/pivot.rs` explains its fields.
#pragma once
#include "common/types.cuh"

constexpr u32 kLongestPrefix = (1 << 19) - 1;
constexpr u32 kLongPrefix = (1 << 6) - 1;

// `next` has the bytes after the shared prefix, the first of them highest, and `rest` counts them.
__device__ inline u64 pivot_word(u32 shared, bool is_less, u64 next, u64 rest) {
  const auto length = [&](u32 most) -> u64 {
    return is_less && shared < kLongestPrefix ? min(shared, most) : 2 * most + 1 - min(shared, most);
  };
  const u64 body = shared < kLongPrefix ? next >> 16 << 8 | min(rest, u64(7))
                                        : length(kLongestPrefix) << 36 | next >> 32 << 4 | min(rest, u64(5));
  return length(kLongPrefix) << 56 | body;
}

// How many bytes the keys with this word are known to share, or 0 if the word holds their end.
__device__ inline u64 bytes_settled(u64 word) {
  const auto length = [&](u32 shift, u32 most) { return min(u32(word >> shift) & (2 * most + 1), u32(~word >> shift) & (2 * most + 1)); };
  const bool is_long = length(56, kLongPrefix) == kLongPrefix;
  const u32 held = is_long ? 4 : 6;
  return word % 8 > held ? (is_long ? length(36, kLongestPrefix) : length(56, kLongPrefix)) + held : 0;
}
