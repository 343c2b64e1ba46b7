// What the two CUB programs share: their keys, and timing a call with its scratch allocated beforehand.
#pragma once
#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/logical.h>
#include <thrust/sequence.h>
#include <thrust/tabulate.h>

#include <climits>
#include <stdexcept>
#include <string>

#include "timing.cuh"

template <class T> using Vec = thrust::device_vector<T>;
template <class T> T* raw(Vec<T>& v) { return thrust::raw_pointer_cast(v.data()); }

// SplitMix64's output number `position`.
__host__ __device__ inline uint64_t mixed(uint64_t position) {
  uint64_t x = (position + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ x >> 27) * 0x94d049bb133111ebull;
  return x ^ x >> 31;
}

__host__ __device__ inline uint64_t low_bits(int bits) { return ~0ull >> (64 - bits); }

template <class T> struct Random {
  uint64_t mask;
  __device__ T operator()(uint64_t position) const { return T(mixed(position) & mask); }
};

template <class T> Vec<T> random(size_t n, uint64_t mask = ~0ull) {
  Vec<T> v(n);
  thrust::tabulate(v.begin(), v.end(), Random<T>{mask});
  return v;
}

// Throws, so that a program can go on to its next method.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}
inline void require(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

template <class Reset, class Run> double seconds_of(Reset reset, Run run) { return median_milliseconds(15, reset, run) / 1e3; }

// `call(scratch, bytes)` follows CUB's convention: a null scratch asks for the size.
template <class Call> double seconds_of(Call call) {
  size_t bytes = 0;
  require(call(nullptr, bytes));
  Vec<char> scratch(bytes);
  return seconds_of([] {}, [&] { require(call(raw(scratch), bytes)); });
}

inline void say(const char* peer, double seconds, const std::string& note = "") {
  answer(peer, dotted(CUB_MAJOR_VERSION, CUB_MINOR_VERSION), seconds, ", \"note\": \"" + note + "\"");
}

// The segment of `row`, which is known to lie from `first` to `last`.
__device__ inline int segment_of(int row, const int* offsets, int first, int last) {
  while (first < last) {
    const int middle = last - (last - first) / 2;
    if (offsets[middle] <= row) first = middle;
    else last = middle - 1;
  }
  return first;
}

// Each pair must come from its own segment and sort after the one before it, which also makes `order` a permutation.
template <class K> struct IsInStableOrder {
  const K *keys, *sorted;
  const int *order, *offsets;
  int segments;
  __device__ bool operator()(int at) const {
    const int* ends = offsets + segment_of(at, offsets, 0, segments - 1);
    const int row = order[at];
    if (at < ends[0] || at >= ends[1] || row < ends[0] || row >= ends[1] || sorted[at] != keys[row]) return false;
    return at == ends[0] || sorted[at - 1] < sorted[at] || (sorted[at - 1] == sorted[at] && order[at - 1] < row);
  }
};

// Random keys of `bits` bits in segments, with the rows' numbers as their values, and room for the sorted pairs.
template <class K> struct Pairs {
  const int n, segments, bits;
  Vec<int> offsets, rows, order;
  Vec<K> keys, sorted;

  Pairs(const std::vector<int>& ends, int bits)
      : n(ends.back()), segments(ends.size() - 1), bits(bits), offsets(ends), rows(n), order(n),
        keys(random<K>(n, low_bits(bits))), sorted(n) {
    thrust::sequence(rows.begin(), rows.end());
  }

  bool are_sorted() {
    const thrust::counting_iterator<int> first(0);
    const IsInStableOrder<K> is_in_order{raw(keys), raw(sorted), raw(order), raw(offsets), segments};
    return thrust::all_of(thrust::device, first, first + n, is_in_order);
  }
};
