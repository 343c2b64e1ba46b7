// Turning a row into a code, in f64, so that no finite input overflows and the only error that counts is the last rounding.
#pragma once
#include "ann/quantize/codes.cuh"
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

constexpr u32 kLiftDims = 16;
// Far enough below the largest half that rounding stays finite.
constexpr f32 kHalfLimit = 32768.0f;
constexpr f32 kSingleLimit = 3.402823466e38f;

// As `Encoder` in Rust describes.
struct Encoder {
  const f32* centre;
  f64 length, lift_square, scale;
  f32 square_weight, length_weight, blank_bias;
  bool keep_digits;
  u32 dim, code_dim, code_bytes, encoding;
  bool unpacks_bits;
  f32 peak;
};

template <typename T>
__device__ inline f64 squared_length(const T* row, u32 dim) {
  f64 square = 0;
  for (u32 column = 4 * lane_id(); column < dim; column += 4 * kWarp) {
    const Quad<f32> quad = load_quad(row, dim, column);
#pragma unroll
    for (u32 i = 0; i < 4; i++) square += f64(quad.at[i]) * quad.at[i];
  }
  return team_sum(square);
}

// Four bits from `column`, a multiple of 4, as -1/2 and 1/2, with zeros past the row's end.
template <typename T>
__device__ inline Quad<f32> load_bits(const T* row, u32 dim, u32 column) {
  Quad<f32> quad = {};
  if (column / 8 >= dim) return quad;
  const u32 byte = u32(to_float(row[column / 8]));
#pragma unroll
  for (u32 i = 0; i < 4; i++) quad.at[i] = byte >> (7 - column % 8 - i) & 1 ? 0.5f : -0.5f;
  return quad;
}

template <typename T>
__device__ inline f32 greatest_size(const T* row, u32 dim) {
  u32 greatest = 0;
  for (u32 column = lane_id(); column < dim; column += kWarp) greatest = max(greatest, __float_as_uint(fabsf(to_float(row[column]))));
  return __uint_as_float(__reduce_max_sync(kAllLanes, greatest));
}

// Rounds and stores four values, and leaves in `quad` what was stored.
__device__ inline void store_quad(u32 encoding, u8* code, u32 column, Quad<f32>& quad) {
  if (encoding == kSq8) {
    u32 word = 0;
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      quad.at[i] = fminf(fmaxf(rintf(quad.at[i]) + kByteZero, 0.0f), 255.0f);
      word |= u32(quad.at[i]) << 8 * i;
    }
    *reinterpret_cast<u32*>(code + column) = word;
  } else if (encoding == kFp16) {
    const uint2 words = make_uint2(pack_halves(quad.at[0], quad.at[1]), pack_halves(quad.at[2], quad.at[3]));
#pragma unroll
    for (u32 i = 0; i < 4; i++) quad.at[i] = half_to_float(u16((i < 2 ? words.x : words.y) >> i % 2 * 16));
    *reinterpret_cast<uint2*>(code + 2 * column) = words;
  } else {
    *reinterpret_cast<Quad<f32>*>(code + 4 * column) = quad;
  }
}

template <bool kBits, typename T>
__device__ inline u32 encode_values(const Encoder& p, const T* row, u8* code) {
  f64 factor = 1, lift = 0, own_length = 0;
  bool blank = false;
  if (!kBits && (p.length > 0 || p.lift_square > 0 || (p.encoding == kFp32 && p.length_weight > 0))) {
    const f64 square = squared_length(row, p.dim);
    own_length = sqrt(square);
    blank = p.length > 0 && square == 0;
    if (p.length > 0 && !blank) factor = p.length / own_length;
    if (p.keep_digits) factor = ldexp(1.0, ilogb(factor));
    lift = sqrt(fmax(p.lift_square - square, 0.0) / kLiftDims);
  }
  if (const f32 peak = p.peak > 0 ? greatest_size(row, p.dim) : 0; peak > 0) factor = f64(p.peak) / peak;
  const f32 limit = p.encoding == kFp32 ? kSingleLimit : kHalfLimit;
  f32 square = 0;
  u32 byte_square = 0;
  bool clamped = false;
  for (u32 column = 4 * lane_id(); column < p.code_bytes >> p.encoding; column += 4 * kWarp) {
    Quad<f32> quad = kBits ? load_bits(row, p.dim, column) : load_quad(row, p.dim, column);
    const Quad<f32> centre = load_quad(p.centre, p.centre ? p.code_dim : 0, column);
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      const bool lifted = !kBits && column + i >= p.dim && column + i < p.code_dim;
      f32 value = f32(((lifted ? lift : quad.at[i] * factor) - centre.at[i]) * p.scale);
      // The lift's columns are equal, so their rounding errors would add up. Staggered, they cancel.
      if (lifted && p.encoding == kSq8) value += (column + i - p.dim + 0.5f) / kLiftDims - 0.5f;
      clamped |= fabsf(value) > limit;
      quad.at[i] = fminf(fmaxf(value, -limit), limit);
    }
    store_quad(p.encoding, code, column, quad);
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      if (p.encoding == kSq8) byte_square += u32(quad.at[i] * quad.at[i]);
      if (p.encoding == kFp16) square += quad.at[i] * quad.at[i];
    }
  }
  square = team_sum(square);
  byte_square = __reduce_add_sync(kAllLanes, byte_square);
  clamped = __any_sync(kAllLanes, clamped);
  const f64 length = p.encoding == kFp32 ? own_length : sqrtf(square);
  f32 bias = p.square_weight * square + f32(p.length_weight * length) + (blank ? p.blank_bias : 0.0f);
  if (clamped && p.length_weight > 0) bias = __uint_as_float(0x7f800000);
  return p.encoding == kSq8 ? 0u - byte_square / 2 : __float_as_uint(bias);
}

// Whole warp. Writes the code, and returns the bits of its bias. Packed bits come as bytes or, in a query, as f32.
template <typename T>
__device__ inline u32 encode_row(const Encoder& p, const T* row, u8* code) {
  if constexpr (sizeof(T) != 2) {
    if (p.unpacks_bits) return encode_values<true>(p, row, code);
  }
  return encode_values<false>(p, row, code);
}
