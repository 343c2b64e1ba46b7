// Offsets of 4 or 8 bytes, chosen at run time. Validated offsets are never negative, so their sign does not matter.
#pragma once
#include "common/types.cuh"

struct Offsets {
  const u8* bytes;
  u32 width;

  __device__ u64 operator[](u64 i) const {
    return width == 8 ? reinterpret_cast<const u64*>(bytes)[i] : reinterpret_cast<const u32*>(bytes)[i];
  }
};

// Class c holds the lengths above 2^(c-1) and up to 2^c. The first also holds 0, and the last all that are longer.
constexpr u32 kSizeClasses = 16;

__device__ inline u32 size_class(u64 len) { return len <= 1 ? 0 : min(u32(64 - __clzll(len - 1)), kSizeClasses - 1); }
