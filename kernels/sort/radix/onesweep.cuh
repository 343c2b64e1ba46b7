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
constexpr bool kOnlyFlips = ONLY_FLIPS;  // Promises `KeyOrder::only_flips`.
constexpr u32 kThreads = THREADS;
constexpr u32 kFullItems = ITEMS;
constexpr u32 kTile = kThreads * kFullItems;
// The rows after the full tiles are cut into short ones, which take any type of key and value, and may end anywhere.
constexpr u32 kShortItems = SHORT_ITEMS;
constexpr u32 kShortTile = kThreads * kShortItems;
constexpr u32 kWarps = kThreads / kWarp;

// One trip of all the rows from one buffer to another.
struct Step {
  u32 number, first_ticket;
  Digit<Key> digit;
  bool reads_input, ends_in_out, writes_keys;

  __device__ const Key* keys_in(const RadixSweepParams& p) const {
    return reinterpret_cast<const Key*>(reads_input ? p.keys : ends_in_out ? p.keys_spare : p.keys_out);
  }

  // Null stands for each row's position.
  __device__ const u8* values_in(const RadixSweepParams& p) const {
    return reads_input ? p.values : ends_in_out ? p.values_spare : p.values_out;
  }

  __device__ Key* keys_out(const RadixSweepParams& p) const {
    return reinterpret_cast<Key*>(ends_in_out ? p.keys_out : p.keys_spare);
  }

  __device__ u8* values_out(const RadixSweepParams& p) const { return ends_in_out ? p.values_out : p.values_spare; }
};

struct Storage {
  u64 digit_starts[kDigits];  // In the whole output.
  u64 out_minus_rank[kDigits];  // In bytes of keys.
  u32 staged_counts[kDigits], staged_starts[kDigits];
  u64 warp_totals[kWarps];
  Ranking<kWarps> ranking;
  Step step;  // Read anew after each barrier, so that neither it nor any key's digit stays in a register.
  u32 ticket;
  u32 varying_passes;
  u32 skipped_digits;
  Key keys[kTile];
  Value values[kHasValues ? kTile : 1];

  __device__ u32 skipped() const { return sizeof(Key) == 8 ? skipped_digits : 0; }
};
static_assert(sizeof(Storage) <= SHARED_KIB * 1024, "the launch gives too little shared memory");

// Where the parts of the state are. It is one zeroed array, which `State` in Rust lays out.
struct State {
  const RadixSweepParams& p;

  // Of this thread's digit.
  __device__ u64 count(u32 pass) const {
    const u32 at = pass * kDigits + threadIdx.x;
    return p.count_width == 8 ? p.state[at] : reinterpret_cast<const u32*>(p.state)[at];
  }

  __device__ u64* ticket() const { return p.state + p.ticket_at; }
  __device__ u64* finished_tiles() const { return p.state + p.finished_at; }
  __device__ u32* look_back_words() const { return reinterpret_cast<u32*>(p.state + p.look_back_at); }

  // What group `group` leaves for the next.
  __device__ u64* carry(u32 group, u32 step) const {
    return p.state + p.carries_at + (group * sizeof(Key) + step) * kDigits + threadIdx.x;
  }
};

// Where this tile's keys of digit `threadIdx.x` start in the output.
__device__ inline u64 find_out_start(const RadixSweepParams& p, Storage& s, u32 tile) {
  const Step& step = s.step;
  const u32 own_count = s.staged_counts[threadIdx.x];
  const State state = {p};
  const u32 group = tile >> p.group_shift, last = (1u << p.group_shift) - 1;
  u64 start = DigitLookBack(state.look_back_words(), tile, step.number).count_in_group(tile & last, own_count);
  start += group == 0 ? s.digit_starts[threadIdx.x] : await_carry(state.carry(group - 1, step.number));
  if ((tile & last) == last) publish_carry(state.carry(group, step.number), start + own_count);
  return start;
}

// Brings the keys of a tile that will soon be loaded into the L2 cache.
__device__ inline void prefetch_tile(const RadixSweepParams& p, const Step& step, u32 tile) {
  constexpr u32 kKeysInLine = 128 / sizeof(Key);
  if (tile >= p.full_tiles) return;
  const Key* keys = step.keys_in(p) + u64(tile) * kTile + threadIdx.x * kKeysInLine;
#pragma unroll
  for (u32 at = 0; at < kTile; at += kThreads * kKeysInLine) {
    if (at + threadIdx.x * kKeysInLine < kTile) prefetch(keys + at);
  }
}

// `array` plus as many elements as there are keys in `key_bytes`.
template <typename T>
__device__ inline T* advanced(T* array, i64 key_bytes) {
  constexpr int kShift = (sizeof(Key) > sizeof(T)) + (sizeof(Key) > 2 * sizeof(T)) + (sizeof(Key) > 4 * sizeof(T));
  const i64 bytes = kShift ? key_bytes >> kShift : key_bytes * i64(sizeof(T) / sizeof(Key));
  return reinterpret_cast<T*>(reinterpret_cast<u8*>(array) + bytes);
}

__device__ inline u64 first_row_of_short(const RadixSweepParams& p, u32 tile) {
  return u64(p.full_tiles) * kTile + u64(tile - p.full_tiles) * kShortTile;
}

// A tile's rows, from their loads until they are staged in shared memory. Each warp takes a run of them.
// A full tile's values are as wide as `Value`.
template <bool kFull>
struct Tile {
  static constexpr u32 kItems = kFull ? kFullItems : kShortItems;

  const RadixSweepParams& p;
  Storage& s;
  Key keys[kItems] = {};
  Value values[kItems] = {};
  u64 first_own = 0;
  u32 own_rows = 0;

  __device__ Tile(const RadixSweepParams& p, Storage& s) : p(p), s(s) {}

  __device__ u32 rows(u32 tile) const {
    return kFull ? kTile : u32(min(p.len - first_row_of_short(p, tile), u64(kShortTile)));
  }

  template <typename Body>
  __device__ void with_value_type(Body body) const {
    if constexpr (kFull || sizeof(Value) != 4) body(Value());
    else with_width(p.value_width, body);
  }

  __device__ u32 own_digit(const Digit<Key>& digit, u32 i) const {
    return kFull || i < own_rows ? digit.of<kOnlyFlips>(keys[i]) : kDigits - 1;
  }

  __device__ void load_keys(u32 tile) {
    const u32 own = warp_in_block() * kWarp * kItems + lane_id();
    first_own = (kFull ? u64(tile) * kTile : first_row_of_short(p, tile)) + own;
    own_rows = own < rows(tile) ? min((rows(tile) - own + kWarp - 1) / kWarp, kItems) : 0;
    const Key* keys_in = s.step.keys_in(p) + first_own;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) keys[i] = kFull || i < own_rows ? keys_in[i * kWarp] : Key(0);
  }

  __device__ void load_values() {
    if (kHasValues && !s.step.values_in(p)) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) values[i] = Value(first_own + i * kWarp);
    } else if (kHasValues) {
      with_value_type([&](auto zero) {
        const auto* values_in = reinterpret_cast<const decltype(zero)*>(s.step.values_in(p)) + first_own;
#pragma unroll
        for (u32 i = 0; i < kItems; ++i) values[i] = Value(kFull || i < own_rows ? values_in[i * kWarp] : zero);
      });
    }
  }

  __device__ void count() const {
    const Digit<Key> digit = s.step.digit;
    s.ranking.clear();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) s.ranking.count(own_digit(digit, i));
  }

  // Whole warp. Whole keys alone need no stable pass among those that agree on the digits of all earlier passes.
  // They are sorted by those, so the run's ends tell. Where many keys share a digit, the stable way is the quicker.
  __device__ bool may_reorder(const Digit<Key>& digit) const {
    if (!kFull || !kOnlyFlips || kHasValues || p.key_bits != 8 * sizeof(Key)) return false;
    const Key ends = __shfl_sync(kAllLanes, keys[0], 0) ^ __shfl_sync(kAllLanes, keys[kItems - 1], kWarp - 1);
    if ((ends & ((Key(1) << digit.shift) - 1)) >> s.skipped() * kDigitBits) return false;
    return !__any_sync(kAllLanes, __popc(lanes_with_digit(own_digit(digit, 0))) > 6);
  }

  __device__ void stage() const {
    const Digit<Key> digit = s.step.digit;
    if (may_reorder(digit)) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) s.keys[s.ranking.rank_in_any_order(own_digit(digit, i))] = keys[i];
      return;
    }
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      const u32 rank = s.ranking.rank(own_digit(digit, i));
      s.keys[rank] = keys[i];
      if (kHasValues) s.values[rank] = values[i];
    }
  }

  __device__ void store_staged(u32 tile) const {
    const Digit<Key> digit = s.step.digit;
    const bool writes_keys = !kHasValues || s.step.writes_keys;
    const u32 count = rows(tile);
    Key* keys_out = s.step.keys_out(p) + threadIdx.x;
    with_value_type([&](auto zero) {
      auto* values_out = reinterpret_cast<decltype(zero)*>(s.step.values_out(p)) + threadIdx.x;
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        const u32 rank = i * kThreads + threadIdx.x;
        if (!kFull && rank >= count) break;
        const Key key = s.keys[rank];
        const i64 out = s.out_minus_rank[digit.of<kOnlyFlips>(key)];
        if (writes_keys) advanced(keys_out, out)[i * kThreads] = key;
        if (kHasValues) advanced(values_out, out)[i * kThreads] = decltype(zero)(s.values[rank]);
      }
    });
  }
};

__device__ inline u32 take_ticket(const RadixSweepParams& p) { return u32(atomicAdd(State{p}.ticket(), u64(1))); }

// Every thread must call this. Sorts tiles until `s.ticket` names none below `end`, and returns how many.
// A staged tile looks back while the next one loads, and is stored once that one has published its counts.
template <bool kFull>
__device__ inline u32 sort_tiles(const RadixSweepParams& p, Storage& s, u32 end) {
  const bool has_digit = threadIdx.x < kDigits;
  for (u32 done = 0, staged = 0;; ++done) {
    const u32 tile = s.ticket - s.step.first_ticket;
    const bool has_next = tile < end;
    Tile<kFull> rows(p, s);
    if (has_next) rows.load_keys(tile);
    if (done && has_digit) {
      s.out_minus_rank[threadIdx.x] = (find_out_start(p, s, staged) - s.staged_starts[threadIdx.x]) * sizeof(Key);
    }
    if (has_next) rows.count(), rows.load_values();
    __syncthreads();
    const u32 count = s.ranking.total();
    if (has_next && has_digit) DigitLookBack(State{p}.look_back_words(), tile, s.step.number).publish_own(count);
    const u32 start = s.ranking.start_ranks(count);
    if (has_digit) s.staged_counts[threadIdx.x] = count, s.staged_starts[threadIdx.x] = start;
    if (done) rows.store_staged(staged);
    if (!has_next) return done;
    __syncthreads();
    // Wider rows and larger tiles measure slower with it.
    if (kFull && !kHasValues && BLOCKS > 1) prefetch_tile(p, s.step, tile + gridDim.x * 3 / 4);
    rows.stage();
    staged = tile;
    if (threadIdx.x == 0) s.ticket = take_ticket(p);
    __syncthreads();
  }
}
