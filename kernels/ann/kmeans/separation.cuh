// Reading a distance off the key that `nearest` gives a code.
#pragma once
#include "ann/quantize/codes.cuh"

// The squared distance between the two codes or, except in fp32, half of it. Rounding may leave it below 0.
__device__ inline f32 separation(u32 encoding, u64 key, u32 bias) {
  return encoding == kSq8 ? -f32(i64(score_of<i32>(key_rank(key))) + i32(bias)) : -(score_of<f32>(key_rank(key)) + __uint_as_float(bias));
}
