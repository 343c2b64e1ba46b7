// Up to 32 bits of a bitmap at once.
#pragma once
#include "common/warp.cuh"

// The lowest `count` bits, for any count.
__device__ inline u32 low_bits(i64 count) { return count <= 0 ? 0 : count >= 32 ? ~0u : (1u << count) - 1; }

// Bits `first` to `first + count`, lowest first. It reads only the bytes that hold them, and no bitmap reads as ones.
__device__ inline u32 bit_run(const u8* bytes, u64 first, u32 count) {
  if (!bytes || !count) return low_bits(count);
  const u32 skipped = first % 8;
  u64 window = 0;
#pragma unroll
  for (u32 i = 0; i < 5; ++i) window |= u64(8 * i < skipped + count ? bytes[first / 8 + i] : 0) << 8 * i;
  return u32(window >> skipped) & low_bits(count);
}
