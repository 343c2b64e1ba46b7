// The order of keys of every type, as `KeyOrder` in Rust encodes it.
#pragma once
#include "common/types.cuh"

// Maps a key's bits to its rank: an unsigned integer of the same width, lowest for the key that comes first.
// Keys that tie, such as -0 and +0, share a rank, so a sort must move the keys and not rebuild them from their ranks.
template <typename Bits>
struct KeyOrder {
  static constexpr Bits kAll = Bits(~Bits(0));
  static constexpr Bits kTop = Bits(kAll ^ kAll >> 1);

  Bits flip;        // XORed last: the sign bit of a signed integer, and every bit when descending.
  Bits sign;        // The sign bit of a float, and otherwise 0. It is the rank of +0, from which magnitudes count up.
  Bits minus_zero;  // The rank from which those of negative floats count down.
  Bits ceiling;     // Greater magnitudes tie, above all else: NaNs, and the true bytes of a boolean.

  __device__ explicit KeyOrder(u32 code) {
    const bool descending = code & 1, is_signed = code & 2, is_float = code & 4, clamps = code & 8;
    flip = Bits((is_signed ? kTop : 0) ^ (descending ? kAll : 0));
    sign = is_float ? kTop : 0;
    minus_zero = Bits(kTop - !clamps);
    const u32 fraction_bits = code >> 8;
    ceiling = !clamps ? kAll : is_float ? Bits(Bits(kAll >> 1) >> fraction_bits << fraction_bits) : 0;
  }

  // Whether `rank` is `bits ^ flip`, as for integers.
  __device__ bool only_flips() const { return sign == 0 && ceiling == kAll; }

  __device__ Bits rank(Bits bits) const {
    const Bits magnitude = Bits(bits & ~sign);
    const Bits ascending = magnitude == bits ? Bits(sign + magnitude) : Bits(minus_zero - magnitude);
    return Bits((magnitude > ceiling ? kAll : ascending) ^ flip);
  }
};
