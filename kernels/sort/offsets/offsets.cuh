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
