// How the radix sort cuts a key into digits, and where its kernels keep their state.
#pragma once
#include "common/types.cuh"

constexpr u32 kDigitBits = 8;
constexpr u32 kDigits = 1 << kDigitBits;

// The state is one zeroed array of words: a row for each pass, then `kDigits` look-back words for each tile.
// A pass's row holds how many keys have each digit, then its ticket, then padding to keep the alignment.
constexpr u32 kPassWords = kDigits + 16;

// Digit `pass` of the low `key_bits` bits. `flip` is all ones for a descending sort, and zero otherwise.
template <typename Key>
__device__ inline u32 digit_of(Key key, u32 pass, u32 key_bits, u64 flip) {
  const u32 shift = pass * kDigitBits;
  const u32 width = key_bits - shift < kDigitBits ? key_bits - shift : kDigitBits;
  return (u32(key >> shift) ^ u32(flip)) & ((1u << width) - 1);
}
