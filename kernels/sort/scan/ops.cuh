// What a scan or a reduction accumulates. A scan operator lifts a row to a `State`, combines two states in order, and
// lowers a state to a word again. Words have 32 or 64 bits, and hold a narrower element in their top bits.
#pragma once
#include "sort/columns/order.cuh"

// A state as 32-bit parts, which is how it crosses lanes and tiles.
template <u32 kCount>
struct Parts {
  static constexpr u32 kParts = kCount;
  u32 parts[kCount];

  template <typename T>
  __device__ T get(u32 at) const {
    return T(sizeof(T) == 8 ? u64(parts[at + sizeof(T) / 8]) << 32 | parts[at] : parts[at]);
  }

  template <typename T>
  __device__ void set(u32 at, T value) {
    parts[at] = u32(value);
    if (sizeof(T) == 8) parts[at + sizeof(T) / 8] = u32(u64(value) >> 32);
  }
};

__device__ inline u32 add_floats(u32 a, u32 b) { return __float_as_uint(__uint_as_float(a) + __uint_as_float(b)); }

__device__ inline u64 add_floats(u64 a, u64 b) {
  return __double_as_longlong(__longlong_as_double(a) + __longlong_as_double(b));
}

template <typename Word, bool kFloats>
struct Sum {
  using State = Parts<sizeof(Word) / 4>;
  static constexpr bool kFindsRows = false;

  __device__ Sum(u32, u32, Word) {}
  __device__ State identity() const { return {}; }
  __device__ Word lower(State state) const { return state.template get<Word>(0); }

  __device__ State lift(Word word, u64) const {
    State state;
    state.set(0, word);
    return state;
  }

  __device__ State combine(State a, State b) const {
    return lift(kFloats ? add_floats(lower(a), lower(b)) : lower(a) + lower(b), 0);
  }
};

template <typename Word>
using IntegerSum = Sum<Word, false>;
template <typename Word>
using FloatSum = Sum<Word, true>;

// The first row of the lowest rank, as its word or as its position. A `bump` of 1 turns the highest rank, that of NaN,
// into the lowest.
template <typename Word, typename Payload, bool kRows>
struct Lowest {
  static constexpr u32 kPayload = sizeof(Word) / 4;
  using State = Parts<kPayload + sizeof(Payload) / 4>;
  static constexpr bool kFindsRows = kRows;
  static constexpr u64 kNoRow = ~u64(0);

  KeyOrder<Word> order;
  Word bump, highest;

  __device__ Lowest(u32 code, u32 bump, Word highest) : order(code), bump(bump), highest(highest) {}
  __device__ State identity() const { return lift(highest, kNoRow); }
  __device__ Payload lower(State state) const { return state.template get<Payload>(kPayload); }

  __device__ State lift(Word word, u64 row) const {
    State state;
    state.set(0, Word(order.rank(word) + bump));
    state.set(kPayload, Payload(kRows ? row : word));
    return state;
  }

  __device__ State combine(State a, State b) const {
    const bool replaces = b.template get<Word>(0) < a.template get<Word>(0) || (kRows && i64(lower(a)) < 0);
#pragma unroll
    for (u32 i = 0; i < State::kParts; ++i) a.parts[i] = replaces ? b.parts[i] : a.parts[i];
    return a;
  }
};

template <typename Word>
using MinMax = Lowest<Word, Word, false>;
template <typename Word>
using ArgMinMax = Lowest<Word, u64, true>;
