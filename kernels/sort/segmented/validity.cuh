// The validity of a stretch of rows.
#pragma once
#include "sort/columns/bitmap.cuh"

// `count` is at most 32.
__device__ inline u32 low_bits(u32 count) { return u32((u64(1) << count) - 1); }

struct Validity {
  const u8* bytes;  // Null if no row is.
  u32 first_bit;
  u64 start;

  __device__ bool operator[](u64 i) const { return bit_at(bytes, first_bit, start + i); }

  // A bit for each of up to 32 rows from `i` on.
  __device__ u32 bits(u64 i, u32 count) const {
    if (!bytes || !count) return low_bits(count);
    const u64 bit = start + i + first_bit;
    u64 word = 0;
    for (u32 byte = 0; 8 * byte < bit % 8 + count; ++byte) word |= u64(bytes[bit / 8 + byte]) << 8 * byte;
    return u32(word >> bit % 8) & low_bits(count);
  }
};
