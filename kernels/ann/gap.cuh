// Squared distances between a query and codes, a 16-byte word of the codes at a time.
#pragma once
#include "ann/codes.cuh"

// Only the walk reads these. `pack.cu` has their layout.
constexpr u32 kNibble = kSingle + 1;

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

  __device__ explicit Gap(uint4 word) : q(word) {}
  __device__ Gap(const uint4* query, u32 word) : q(__ldg(query + word)) {}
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

  __device__ explicit Gap(uint4 word) : q(word) {}
  __device__ Gap(const uint4* query, u32 word) : q(__ldg(query + word)) {}
  __device__ u32 add(u32 sum, uint4 x) const {
    return add_byte_gaps(add_byte_gaps(add_byte_gaps(add_byte_gaps(sum, x.x, q.x), x.y, q.y), x.z, q.z), x.w, q.w);
  }
};

template <>
struct Gap<kNibble> {
  using Sum = u32;
  static constexpr u32 kQueryWords = 2;
  const Gap<kByte> high, low;

  __device__ Gap(const uint4* query, u32 word) : high(query, 2 * word), low(query, 2 * word + 1) {}
  __device__ u32 add(u32 sum, uint4 x) const { return low.add(high.add(sum, bytes(x, 0)), bytes(x, 4)); }

  __device__ static uint4 bytes(uint4 x, u32 shift) {
    const auto middles = [&](u32 nibbles) { return (nibbles << shift & 0xf0f0f0f0) | 0x08080808; };
    return make_uint4(middles(x.x), middles(x.y), middles(x.z), middles(x.w));
  }
};
