// Hashing.
#pragma once
#include "common/types.cuh"

// Spreads each bit of `word` over all bits of the result.
__device__ inline u64 mix(u64 word) {
  word = (word ^ word >> 32) * 0x9e3779b97f4a7c15ull;
  word = (word ^ word >> 29) * 0xbf58476d1ce4e5b9ull;
  return word ^ word >> 32;
}
