// Squared distances between a query and codes, a 16-byte word of the codes at a time. For RaBitQ codes, products.
#pragma once
#include "ann/quantize/rabitq.cuh"

// Sums are never negative, so their bits order as they do.
__device__ inline u32 sum_bits(u32 sum) { return sum; }
__device__ inline u32 sum_bits(f32 sum) { return __float_as_uint(sum); }

__device__ inline u32 add_squared_differences(u32 sum, u32 x, u32 q) {
  const u32 differences = __vabsdiffu4(x, q);
  return __dp4a(differences, differences, sum);
}

// Holds the part of a query that matches one word of a code.
template <u32 kEncoding, bool kIsRabitq = Rabitq<kEncoding>::kIs>
struct WordDistance {
  using Sum = f32;
  static constexpr u32 kQueryWords = 1;
  const uint4 q;

  __device__ WordDistance(const uint4* query, u32 word) : q(query[word]) {}
  __device__ f32 add(f32 sum, uint4 x) const { return part(part(part(part(sum, x.x, q.x), x.y, q.y), x.z, q.z), x.w, q.w); }

  __device__ static f32 part(f32 sum, u32 x, u32 q) {
    const auto square = [](f32 total, f32 difference) { return fmaf(difference, difference, total); };
    if (kEncoding == kFp32) return square(sum, __uint_as_float(x) - __uint_as_float(q));
    sum = square(sum, half_to_float(u16(x)) - half_to_float(u16(q)));
    return square(sum, half_to_float(u16(x >> 16)) - half_to_float(u16(q >> 16)));
  }
};

template <>
struct WordDistance<kSq8> {
  using Sum = u32;
  static constexpr u32 kQueryWords = 1;
  const uint4 q;

  __device__ WordDistance(const uint4* query, u32 word) : q(query[word]) {}
  __device__ u32 add(u32 sum, uint4 x) const {
    return add_squared_differences(add_squared_differences(add_squared_differences(add_squared_differences(sum, x.x, q.x), x.y, q.y), x.z, q.z), x.w, q.w);
  }
};

template <>
struct WordDistance<kSq4> {
  using Sum = u32;
  static constexpr u32 kQueryWords = 2;
  const WordDistance<kSq8> high, low;

  __device__ WordDistance(const uint4* query, u32 word) : high(query, 2 * word), low(query, 2 * word + 1) {}
  __device__ u32 add(u32 sum, uint4 x) const {
    return low.add(high.add(sum, x), make_uint4(x.x << 4, x.y << 4, x.z << 4, x.w << 4));
  }
};

// The query has a spare word after the planes of each word of a code, so that the lanes of a team read different banks.
template <u32 kEncoding>
struct WordDistance<kEncoding, true> {
  using Sum = u32;
  static constexpr u32 kQueryWords = Rabitq<kEncoding>::kPlanes;
  const uint4* planes;

  __device__ WordDistance(const uint4* query, u32 word) : planes(query + word * (kQueryWords + 1)) {}
  __device__ u32 add(u32 sum, uint4 x) const { return Rabitq<kEncoding>::add_products(sum, x, planes); }
};

// Where a word of a query's code goes, for the `WordDistance` of this precision.
template <u32 kEncoding>
__device__ inline u32 query_place(u32 word) {
  return Rabitq<kEncoding>::kIs ? word + word / Rabitq<kEncoding>::kPlanes : word;
}

// Four bytes of a query's code, as the `WordDistance` of this precision takes them.
template <u32 kEncoding>
__device__ inline u32 query_bytes(u32 bytes, f32 stretch) {
  return kEncoding == kSq4 ? stretch_bytes(bytes, stretch) : bytes;
}
