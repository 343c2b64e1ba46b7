// A key is a rank in its high word and an id in its low one: the least key is the nearest, and ties go to the lower id.
#pragma once
#include "common/types.cuh"

constexpr u64 kNoKey = ~0ull;
constexpr u32 kNoId = ~0u;

__device__ inline u64 make_key(u32 rank, u32 id) { return u64(rank) << 32 | id; }
__device__ inline u32 key_rank(u64 key) { return u32(key >> 32); }
__device__ inline u32 key_id(u64 key) { return u32(key); }

// Ranks order as the floats do, and both zeros get the same one.
__device__ inline u32 rank_of(f32 distance) {
  const u32 bits = __float_as_uint(distance + 0.0f);
  return bits >> 31 ? ~bits : bits | 1u << 31;
}

__device__ inline f32 distance_of(u32 rank) { return __uint_as_float(rank >> 31 ? rank ^ 1u << 31 : ~rank); }

// A key that sorts by group, then by `order`, then by member. `group` reads these.
__device__ inline u64 group_key(u32 group, u32 order, u32 member) { return make_key(group << 16 | order, member); }
