// Codes are rows that have been centred, scaled, rounded and padded to a multiple of 32 bytes.
#pragma once
#include "ann/distance/keys.cuh"
#include "common/ptx.cuh"

enum Precision : u32 { kByte, kHalf, kSingle };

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

__device__ inline f32 decode(u32 precision, const u8* code, u32 column) {
  if (precision == kByte) return f32(code[column] - kByteZero);
  if (precision == kHalf) return half_to_float(reinterpret_cast<const u16*>(code)[column]);
  return reinterpret_cast<const f32*>(code)[column];
}
