// How the radix sort cuts a key's rank into digits.
#pragma once
#include "sort/columns/order.cuh"

constexpr u32 kDigitBits = 8;
constexpr u32 kDigits = 1 << kDigitBits;

__device__ inline u32 passes_for(u32 key_bits) { return (key_bits + kDigitBits - 1) / kDigitBits; }

// Digit `pass` of the low `key_bits` bits of a key's rank.
template <typename Key>
struct Digit {
  KeyOrder<Key> order;
  Key flip;  // That of `order`, shifted as the digit is.
  u32 shift, mask;

  __device__ Digit(KeyOrder<Key> order, u32 pass, u32 key_bits) : order(order), shift(pass * kDigitBits) {
    mask = (1u << min(key_bits - shift, kDigitBits)) - 1;
    flip = Key(order.flip >> shift);
  }

  // `kOnlyFlips` may be set if `order.only_flips()`, and leaves two instructions.
  template <bool kOnlyFlips>
  __device__ u32 of(Key key) const {
    return (kOnlyFlips ? u32(key >> shift) ^ u32(flip) : u32(order.rank(key) >> shift)) & mask;
  }
};
