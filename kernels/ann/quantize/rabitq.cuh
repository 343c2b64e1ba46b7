// RaBitQ codes, as `quantize/rabitq/mod.rs` defines them: a level of 1, 2 or 4 bits for each column of a rotated residual.
//
// A 16-byte word of a code holds several *planes* of 16 columns, the first in the lowest bits of each byte. So a shift and
// a mask turn four bytes of it into the levels of four successive columns.
#pragma once
#include "ann/quantize/codes.cuh"

template <u32 kEncoding>
struct Rabitq {
  static constexpr bool kIs = kEncoding >= kRabitq1;
  static constexpr u32 kBits = kIs ? 1u << (kEncoding - kRabitq1) % 4 : 8, kPlanes = 8 / kBits;

  __device__ static u32 levels(u32 bytes, u32 plane) { return bytes >> plane * kBits & ((1u << kBits) - 1) * 0x01010101u; }

  // Adds the products of a word's levels with their `planes` of a query's signed bytes.
  __device__ static i32 add_products(i32 sum, uint4 word, const uint4* planes) {
#pragma unroll
    for (u32 plane = 0; plane < kPlanes; plane++) {
      const auto add = [&](i32 total, u32 bytes, u32 query) { return __dp4a(i32(levels(bytes, plane)), i32(query), total); };
      const uint4 q = planes[plane];
      sum = add(add(add(add(sum, word.x, q.x), word.y, q.y), word.z, q.z), word.w, q.w);
    }
    return sum;
  }
};

// A code's two biases. The low half of the factor's bits is also the code's list.
struct alignas(8) CodeTerms {
  f32 bias, factor;

  // A file may hold any bits.
  __device__ u32 list(u32 lists) const { return min(__float_as_uint(factor) & 0xffff, lists - 1); }
};

// A rotated query's two biases.
struct alignas(8) QueryTerms {
  f32 scale, offset;

  // A code's estimated distance less that of its centre, from the product of its levels with the query's bytes.
  __device__ f32 beyond_centre(CodeTerms code, f32 product) const { return fmaf((product + offset) * -scale, code.factor, code.bias); }
};
