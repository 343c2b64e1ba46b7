// Squared distances between a query and codes, a 16-byte word of the codes at a time.
#pragma once
#include "ann/quantize/codes.cuh"

// Only the walk reads these. `pack.cu` has their layout.
constexpr u32 kSq4 = kSingle + 1;

// Sums are never negative, so their bits order as they do.
__device__ inline u32 sum_bits(u32 sum) { return sum; }
__device__ inline u32 sum_bits(f32 sum) { return __float_as_uint(sum); }

__device__ inline u32 add_byte_gaps(u32 sum, u32 x, u32 q) {
  const u32 gaps = __vabsdiffu4(x, q);
  return __dp4a(gaps, gaps, sum);
}

// Holds the part of a query that matches one word of a code.
template <u32 kPrecision>
struct Gap {
  using Sum = f32;
  static constexpr u32 kQueryWords = 1;
  const uint4 q;

  __device__ Gap(const uint4* query, u32 word) : q(query[word]) {}
  __device__ f32 add(f32 sum, uint4 x) const { return part(part(part(part(sum, x.x, q.x), x.y, q.y), x.z, q.z), x.w, q.w); }

  __device__ static f32 part(f32 sum, u32 x, u32 q) {
    const auto square = [](f32 total, f32 gap) { return fmaf(gap, gap, total); };
    if (kPrecision == kSingle) return square(sum, __uint_as_float(x) - __uint_as_float(q));
    sum = square(sum, half_to_float(u16(x)) - half_to_float(u16(q)));
    return square(sum, half_to_float(u16(x >> 16)) - half_to_float(u16(q >> 16)));
  }
};

template <>
struct Gap<kByte> {
  using Sum = u32;
  static constexpr u32 kQueryWords = 1;
  const uint4 q;

  __device__ Gap(const uint4* query, u32 word) : q(query[word]) {}
  __device__ u32 add(u32 sum, uint4 x) const {
    return add_byte_gaps(add_byte_gaps(add_byte_gaps(add_byte_gaps(sum, x.x, q.x), x.y, q.y), x.z, q.z), x.w, q.w);
  }
};

template <>
struct Gap<kSq4> {
  using Sum = u32;
  static constexpr u32 kQueryWords = 2;
  const Gap<kByte> high, low;

  __device__ Gap(const uint4* query, u32 word) : high(query, 2 * word), low(query, 2 * word + 1) {}
  __device__ u32 add(u32 sum, uint4 x) const {
    return low.add(high.add(sum, x), make_uint4(x.x << 4, x.y << 4, x.z << 4, x.w << 4));
  }
};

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

// Four bytes of a query's code, as the `Gap` of this precision takes them.
template <u32 kPrecision>
__device__ inline u32 for_gap(u32 bytes, f32 stretch) {
  return kPrecision == kSq4 ? stretch_bytes(bytes, stretch) : bytes;
}
