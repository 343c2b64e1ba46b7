// Arrow's bitmaps: bit i is bit i % 8 of byte i / 8.
#pragma once
#include "common/warp.cuh"

// A null `bytes` stands for a column with no validity bitmap, and reads as all ones.
__device__ inline bool bit_at(const u8* bytes, u32 first_bit, u64 i) {
  return !bytes || (bytes[(i + first_bit) / 8] >> (i + first_bit) % 8 & 1);
}

// Whole warp, whose lanes hold 32 consecutive positions from a multiple of 32. Positions from `len` on become 0.
__device__ inline void store_bits(u32* words, u64 i, u64 len, bool bit) {
  const u32 word = ballot(i < len && bit);
  if (lane_id() == 0 && i < len) words[i / kWarp] = word;
}
