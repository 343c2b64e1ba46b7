// Sorting 64-bit keys by a prefix: `radix_sweep` skips their low digits, and each run of rows that share the other digits
// is then sorted by itself. `radix/cuda/prefixes.rs` has the steps.
#pragma once
#include "sort/radix/digits.cuh"

// `sort_short_runs` shifts the other digits out of a word, to make room for a position.
constexpr u32 kMostSkippedDigits = 6;

// The part of the sort's state that these steps share. It starts as zeros.
struct Prefixes {
  u64 pairs[kMostSkippedDigits + 1];  // How many sampled pairs of keys first agree once so many low digits are dropped.
  u32 skipped_digits;                 // 0 if the sweep sorted the whole keys.
  u32 long_run_count;

  __device__ static Prefixes& of(const RadixSweepParams& p) { return *reinterpret_cast<Prefixes*>(p.state + p.prefixes_at); }

  // Its first row and its end. The list follows this struct.
  __device__ uint2& long_run(u32 number) { return reinterpret_cast<uint2*>(this + 1)[number]; }
};

// The bits of a key's rank that count.
struct Rank64 {
  KeyOrder<u64> order;
  u64 mask;

  __device__ explicit Rank64(const RadixSweepParams& p) : order(p.order), mask(~u64(0) >> (64 - p.key_bits)) {}

  __device__ u64 operator()(u64 key) const { return order.rank(key) & mask; }
};

// The most low digits that leave short runs, or 0 if that saves fewer than two passes, as the runs cost one. `varying` has
// a bit for each digit in which the keys differ.
__device__ inline u32 digits_to_skip(const RadixSweepParams& p, u32 varying) {
  u32 skipped = 0;
  u64 pairs = 0;
  for (u32 digits = 0; digits <= kMostSkippedDigits; ++digits) {
    pairs += Prefixes::of(p).pairs[digits];
    // In place, an even number of passes would need a copy to end in `spare`, and one more digit costs no more.
    if (pairs <= p.most_pairs && (p.keys || __popc(varying >> digits) % 2 == 1)) skipped = digits;
  }
  return __popc(varying) - __popc(varying >> skipped) >= 2 ? skipped : 0;
}
