// Arrays of values whose width, of 1, 2, 4 or 8 bytes, is known only at run time.
#pragma once
#include "common/types.cuh"

// Calls `body` with a zero of the unsigned type that has `width` bytes.
template <typename Body>
__device__ inline void with_width(u32 width, Body body) {
  if (width == 4) body(u32());
  else if (width == 8) body(u64());
  else if (width == 2) body(u16());
  else body(u8());
}

__device__ inline u64 load_value(const u8* values, u32 width, u64 i) {
  u64 value;
  with_width(width, [&](auto zero) { value = reinterpret_cast<const decltype(zero)*>(values)[i]; });
  return value;
}

__device__ inline void store_value(u8* values, u32 width, u64 i, u64 value) {
  with_width(width, [&](auto zero) { reinterpret_cast<decltype(zero)*>(values)[i] = decltype(zero)(value); });
}
