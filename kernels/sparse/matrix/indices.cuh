// Arrays of 4-byte or 8-byte words, whose width is a run-time value. The branch is uniform, and spares a variant.
#pragma once
#include "common/types.cuh"

struct Indices {
  const u8* bytes;
  u32 wide;

  __device__ u64 operator[](u64 i) const {
    return wide ? reinterpret_cast<const u64*>(bytes)[i] : reinterpret_cast<const u32*>(bytes)[i];
  }
};

struct IndicesOut {
  u8* bytes;
  u32 wide;

  __device__ void set(u64 i, u64 value) const {
    if (wide) {
      reinterpret_cast<u64*>(bytes)[i] = value;
    } else {
      reinterpret_cast<u32*>(bytes)[i] = u32(value);
    }
  }
};
