// Codes are rows that have been centred, scaled, rounded and padded to a multiple of 32 bytes.
#pragma once
#include "ann/distance/keys.cuh"
#include "common/ptx.cuh"

// Only beam search reads SQ4 codes. `pack_sq4.cu` has their layout, and `rabitq.cuh` that of the last three.
enum Encoding : u32 { kSq8, kFp16, kFp32, kSq4, kRabitq1, kRabitq2, kRabitq4 };

// The byte that stands for zero.
constexpr i32 kByteZero = 128;

// A score is a row's bias plus its product with the query, so the highest is the nearest.
__device__ inline u32 rank_of_score(i32 score) { return 0x7fffffffu - u32(score); }
__device__ inline u32 rank_of_score(f32 score) { return rank_of(-score); }

template <typename Score>
__device__ inline Score score_of(u32 rank);
template <>
__device__ inline i32 score_of<i32>(u32 rank) { return i32(0x7fffffffu - rank); }
template <>
__device__ inline f32 score_of<f32>(u32 rank) { return -distance_of(rank); }

__device__ inline f32 decode(u32 encoding, const u8* code, u32 column) {
  if (encoding == kSq8) return f32(code[column] - kByteZero);
  if (encoding == kFp16) return half_to_float(reinterpret_cast<const u16*>(code)[column]);
  return reinterpret_cast<const f32*>(code)[column];
}

// Stretches four bytes about their zero, as far as bytes reach.
__device__ inline u32 stretch_bytes(u32 bytes, f32 stretch) {
  u32 stretched = 0;
#pragma unroll
  for (u32 shift = 0; shift < 32; shift += 8) {
    const f32 value = fmaf(f32(i32(bytes >> shift & 255) - kByteZero), stretch, kByteZero);
    stretched |= u32(rintf(fminf(fmaxf(value, 0.0f), 255.0f))) << shift;
  }
  return stretched;
}
