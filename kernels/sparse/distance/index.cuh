// The inverted index, which `index.rs` describes.
#pragma once
#include "sparse/distance/rows.cuh"

constexpr u32 kChunk = 512;
constexpr u32 kRankShift = 12;
constexpr u32 kCountBits = 16;

// A chunk's slots. A slot is two words: its column plus one, or 0 if it is free, and its span of postings.
struct Table {
  u64 first, size;

  __device__ Table(const Rows& rows, u64 chunk) {
    first = 2 * rows.offsets[chunk * kChunk] + chunk;
    size = 2 * rows.offsets[min((chunk + 1) * kChunk, rows.count)] + chunk + 1 - first;
  }

  __device__ u64 home(u64 column) const {
    constexpr u64 kOdd = 0x9e3779b97f4a7c15;
    const u64 mixed = column * kOdd;
    return first + __umul64hi((mixed ^ mixed >> 32) * kOdd, size);
  }

  __device__ u64 next(u64 slot) const { return slot + 1 == first + size ? first : slot + 1; }

  // A column's span, which is 0 if the chunk lacks it. Nothing may write the slots meanwhile.
  __device__ u64 find(const u64* slots, u64 column) const {
    for (u64 slot = home(column);; slot = next(slot)) {
      const ulonglong2 words = __ldg(reinterpret_cast<const ulonglong2*>(slots) + slot);
      if (words.x == column + 1 || words.x == 0) return words.y;
    }
  }
};

__device__ inline u64 span_start(u64 span) { return span >> kCountBits; }
__device__ inline u32 span_count(u64 span) { return u16(span); }
