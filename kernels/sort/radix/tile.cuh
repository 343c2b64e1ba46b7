// One tile of one pass of `radix_sweep`: a stable scatter by one digit, after Adinets and Merrill's Onesweep.
// Thread d follows digit d across the tiles. A tile publishes its counts before it ranks, so that they are there by
//   the time that later tiles look back.
// The last tile's padding has the highest digit and the highest positions, so it ranks last and is never stored.
//   It swells that tile's published count, which no tile reads.
#pragma once
#include "sort/radix/look_back.cuh"
#include "sort/radix/ranking.cuh"
#include "sort/radix/values.cuh"

using Key = KEY;
using Value = VALUE;  // Holds any of the variant's values. A variant with no values has `u8`.
constexpr bool kHasValues = sizeof(Value) > 1;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kTile = kThreads * kItems;
constexpr u32 kWarps = kThreads / kWarp;

struct Storage {
  u64 digit_starts[kDigits];  // In the whole output.
  u64 out_minus_rank[kDigits];
  u64 warp_totals[kWarps];
  Ranking<kWarps> ranking;
  Digit<Key> digit;  // Read anew after each barrier, so that the compiler keeps no key's digit in a register.
  u32 ticket;
  u32 varying_passes;
  Key keys[kTile];
  Value values[kHasValues ? kTile : 1];
};
static_assert(sizeof(Storage) <= SHARED_KIB * 1024, "the launch gives too little shared memory");

// One trip of all the rows from one buffer to another.
struct Step {
  const RadixSweepParams& p;
  u32 number, steps;

  __device__ bool ends_in_out() const { return (steps - number) % 2 == 1; }
  __device__ bool is_last() const { return number + 1 == steps; }

  __device__ const Key* keys_in() const {
    return reinterpret_cast<const Key*>(number == 0 && p.keys ? p.keys : ends_in_out() ? p.keys_spare : p.keys_out);
  }

  __device__ const u8* values_in() const {
    return number == 0 && p.keys ? p.values : ends_in_out() ? p.values_spare : p.values_out;
  }

  __device__ bool numbers_rows() const { return number == 0 && p.keys && !p.values; }
  __device__ bool writes_keys() const { return !kHasValues || p.keeps_keys || !is_last(); }
  __device__ Key* keys_out() const { return reinterpret_cast<Key*>(ends_in_out() ? p.keys_out : p.keys_spare); }
  __device__ u8* values_out() const { return ends_in_out() ? p.values_out : p.values_spare; }
};

// Where the parts of the state are. It is one zeroed array, which `State` in Rust lays out.
struct State {
  const RadixSweepParams& p;

  __device__ const u64* counts(u32 pass) const { return p.state + pass * kDigits; }
  __device__ u64* ticket() const { return p.state + p.ticket_at; }
  __device__ u64* finished_tiles() const { return p.state + p.finished_at; }
  __device__ u32* look_back_words() const { return reinterpret_cast<u32*>(p.state + p.look_back_at); }

  // What group `group` leaves for the next.
  __device__ u64* carry(u32 group, u32 step) const {
    return p.state + p.carries_at + (group * sizeof(Key) + step) * kDigits + threadIdx.x;
  }
};

// Where this tile's keys of digit `threadIdx.x` start in the output.
__device__ inline u64 find_out_start(Storage& s, const Step& step, u32 tile, u32 own_count) {
  const State state = {step.p};
  const u32 group = tile >> step.p.group_shift, last = (1u << step.p.group_shift) - 1;
  u64 start = DigitLookBack(state.look_back_words(), tile, step.number).count_in_group(tile & last, own_count);
  start += group == 0 ? s.digit_starts[threadIdx.x] : await_carry(state.carry(group - 1, step.number));
  if ((tile & last) == last) publish_carry(state.carry(group, step.number), start + own_count);
  return start;
}

template <u32 kBytes>
__device__ inline void prefetch_bytes(const u8* first) {
  constexpr u32 kLine = 128;
#pragma unroll
  for (u32 at = 0; at < kBytes; at += kThreads * kLine) {
    if (at + threadIdx.x * kLine < kBytes) prefetch(first + at + threadIdx.x * kLine);
  }
}

// Brings a tile that this block will soon load into the L2 cache.
__device__ inline void prefetch_tile(const Step& step, u32 tile) {
  if (tile + 1 >= step.p.tiles) return;
  const u8* keys = reinterpret_cast<const u8*>(step.keys_in() + u64(tile) * kTile);
  prefetch_bytes<kTile * sizeof(Key)>(keys);
  if (!kHasValues || step.numbers_rows()) return;
  const u8* values = step.values_in() + u64(tile) * kTile * sizeof(Value);
  prefetch_bytes<kTile * sizeof(Value)>(values);
}

// Every thread must call this. It leaves the block's next ticket in `s.ticket`.
// `kFull` promises a tile of `kTile` rows, with values as wide as `Value`. Otherwise each thread has `p.items` rows.
template <bool kFull, bool kOnlyFlips>
__device__ inline void sort_tile(Storage& s, const Step& step, u32 tile) {
  const RadixSweepParams& p = step.p;
  const u32 items = kFull ? kItems : p.items;
  const u64 first = u64(tile) * (items * kThreads);
  const u32 rows = kFull ? kTile : u32(min(p.len - first, u64(items * kThreads)));
  const u32 own = warp_in_block() * kWarp * items + lane_id();
  const u32 own_rows = kFull ? kItems : own < rows ? min((rows - own + kWarp - 1) / kWarp, items) : 0;
  const auto with_value_type = [&](auto body) {
    if (kFull || sizeof(Value) != 4) body(Value());
    else with_width(p.value_width, body);
  };

  Key keys[kItems];
  const Key* keys_in = step.keys_in() + first + own;
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) keys[i] = i < own_rows ? keys_in[i * kWarp] : Key(0);
  Digit<Key> digit = s.digit;
  const auto own_digit = [&](u32 i) { return i < own_rows ? digit.of<kOnlyFlips>(keys[i]) : kDigits - 1; };
  s.ranking.clear();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    if (i == items) break;
    s.ranking.count(own_digit(i));
  }

  Value values[kItems];
  if (kHasValues && step.numbers_rows()) {
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) values[i] = Value(first + own + i * kWarp);
  } else if (kHasValues) {
    with_value_type([&](auto zero) {
      const auto* values_in = reinterpret_cast<const decltype(zero)*>(step.values_in()) + first + own;
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) values[i] = Value(i < own_rows ? values_in[i * kWarp] : zero);
    });
  }
  __syncthreads();

  const u32 digit_count = s.ranking.total();
  if (threadIdx.x < kDigits) DigitLookBack(State{p}.look_back_words(), tile, step.number).publish_own(digit_count);
  const u32 digit_start = s.ranking.start_ranks(digit_count);
  __syncthreads();

  digit = s.digit;
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    if (i == items) break;
    const u32 rank = s.ranking.rank(own_digit(i));
    s.keys[rank] = keys[i];
    if (kHasValues) s.values[rank] = values[i];
  }
  if (threadIdx.x == kThreads - 1) s.ticket = u32(atomicAdd(State{p}.ticket(), u64(1)));
  if (threadIdx.x < kDigits) s.out_minus_rank[threadIdx.x] = find_out_start(s, step, tile, digit_count) - digit_start;
  __syncthreads();

  if (kFull) prefetch_tile(step, s.ticket - step.number * p.tiles);
  digit = s.digit;
  const bool writes_keys = step.writes_keys();
  Key* keys_out = step.keys_out() + threadIdx.x;
  with_value_type([&](auto zero) {
    auto* values_out = reinterpret_cast<decltype(zero)*>(step.values_out()) + threadIdx.x;
    const u32 own_ranks = kFull ? kItems : (rows + kThreads - 1 - threadIdx.x) / kThreads;
#pragma unroll(kOnlyFlips ? kItems : 4)
    for (u32 i = 0; i < own_ranks; ++i) {
      const u32 rank = i * kThreads + threadIdx.x;
      const Key key = s.keys[rank];
      const u64 out = s.out_minus_rank[digit.of<kOnlyFlips>(key)];
      if (writes_keys) (keys_out + out)[i * kThreads] = key;
      if (kHasValues) (values_out + out)[i * kThreads] = decltype(zero)(s.values[rank]);
    }
  });
}
