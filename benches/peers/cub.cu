// Times CUB and Thrust, with outputs and scratch allocated beforehand: cub KIND LENGTH ..., as `main` reads them.
// It needs CCCL 3.2 or newer, for DeviceTopK.
#include <cub/cub.cuh>
#include <cub/device/device_topk.cuh>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/remove.h>
#include <thrust/tabulate.h>

#include <climits>
#include <cmath>
#include <string>

#include "timing.cuh"

template <class T> using Vec = thrust::device_vector<T>;
template <class T> T* raw(Vec<T>& v) { return thrust::raw_pointer_cast(v.data()); }

// SplitMix64's output number `position`.
__host__ __device__ uint64_t mixed(uint64_t position) {
  uint64_t x = (position + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ x >> 27) * 0x94d049bb133111ebull;
  return x ^ x >> 31;
}

template <class T> struct Random {
  uint64_t mask;
  __device__ T operator()(uint64_t position) const { return T(mixed(position) & mask); }
};

template <class T> Vec<T> random(size_t n, uint64_t mask = ~0ull) {
  Vec<T> v(n);
  thrust::tabulate(v.begin(), v.end(), Random<T>{mask});
  return v;
}

template <class Reset, class Run> void timed(const char* peer, Reset reset, Run run) {
  answer(peer, dotted(CUB_MAJOR_VERSION, CUB_MINOR_VERSION), median_milliseconds(15, reset, run) / 1e3);
}

// `call(scratch, bytes)` follows CUB's convention: a null scratch asks for the size.
template <class Call> void timed_cub(Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Vec<char> scratch(bytes);
  timed("CUB", [] {}, [&] { check(call(raw(scratch), bytes)); });
}

template <class K> void sort_keys(int n, uint64_t mask) {
  Vec<K> in = random<K>(n, mask), out(n);
  timed_cub([&](void* s, size_t& b) { return cub::DeviceRadixSort::SortKeys(s, b, raw(in), raw(out), n); });
}

void sort_pairs(int n) {
  Vec<uint32_t> k = random<uint32_t>(n), v = k, k2(n), v2(n);
  timed_cub([&](void* s, size_t& b) {
    return cub::DeviceRadixSort::SortPairs(s, b, raw(k), raw(k2), raw(v), raw(v2), n);
  });
}

// A length of 0 stands for Pareto lengths.
template <class K> void segmented(int n, uint64_t mask, long usual) {
  const auto pareto = [](size_t segment) { return std::min(4e6, std::pow(1 - (mixed(segment) >> 11) * 0x1p-53, -1 / 0.8)); };
  const auto length = [&](size_t segment) { return usual ? usual : long(pareto(segment)); };
  std::vector<int> host{0};
  while (host.back() < n) host.push_back(std::min<long>(n, host.back() + length(host.size() - 1)));
  Vec<int> offsets = host, v(n), v2(n);
  Vec<K> k = random<K>(n, mask), k2(n);
  timed_cub([&](void* s, size_t& b) {
    return cub::DeviceSegmentedSort::StableSortPairs(s, b, raw(k), raw(k2), raw(v), raw(v2), n,
                                                     host.size() - 1, raw(offsets), raw(offsets) + 1);
  });
}

struct Odd {
  __device__ bool operator()(uint32_t x) const { return x & 1; }
};
struct BothZero {
  template <class Row> __device__ bool operator()(Row r) const { return cuda::std::get<0>(r) == 0 && cuda::std::get<1>(r) == 0; }
};

void exclusive_sum(int n) {
  Vec<uint32_t> in = random<uint32_t>(n), out(n);
  timed_cub([&](void* s, size_t& b) { return cub::DeviceScan::ExclusiveSum(s, b, raw(in), raw(out), n); });
}

void select_odd(int n) {
  Vec<uint32_t> in = random<uint32_t>(n), out(n);
  Vec<int> kept(1);
  timed_cub([&](void* s, size_t& b) {
    return cub::DeviceSelect::If(s, b, raw(in), raw(out), raw(kept), n, Odd{});
  });
}

void remove_zip(int n) {
  Vec<int16_t> a0 = random<int16_t>(n, 1), b0 = random<int16_t>(n, 2), a(n), b(n);
  Vec<uint32_t> c(n), d(n);
  Vec<int> kept(1);
  auto rows = thrust::make_zip_iterator(a.begin(), b.begin(), c.begin(), d.begin());
  auto reset = [&] { a = a0, b = b0; };
  timed("Thrust", reset, [&] { thrust::remove_if(rows, rows + n, BothZero{}); });
  size_t bytes = 0;
  auto keep = cuda::std::not_fn(BothZero{});
  check(cub::DeviceSelect::If(nullptr, bytes, rows, raw(kept), n, keep));
  Vec<char> scratch(bytes);
  timed("CUB", reset, [&] { check(cub::DeviceSelect::If(raw(scratch), bytes, rows, raw(kept), n, keep)); });
}

struct Unit {
  __device__ float operator()(uint64_t position) const { return (mixed(position) >> 40) * 0x1p-24f; }
};

// DeviceTopK takes one column, and returns its smallest unsorted, with ties decided by chance.
void top_k(int n, int k) {
  namespace execution = cuda::execution;
  Vec<float> keys(n), smallest(k);
  Vec<uint32_t> positions(k);
  thrust::tabulate(keys.begin(), keys.end(), Unit{});
  const cuda::std::execution::env env{
      execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted)};
  timed_cub([&](void* s, size_t& b) {
    const thrust::counting_iterator<uint32_t> numbers(0);
    return cub::DeviceTopK::MinPairs(s, b, raw(keys), raw(smallest), numbers, raw(positions), n, k, env);
  });
}

int main(int count, char** arguments) {
  if (count < 3) fail("usage: cub KIND LENGTH ...");
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const auto number = [&](size_t at) { return std::stol(words.at(at)); };
  const auto mask = [&] { return ~0ull >> (64 - number(3)); };
  const std::string& kind = words[0];
  const long n = number(1);
  if (n > INT_MAX) fail("this program takes 32-bit lengths");
  if (kind == "exclusive-sum") exclusive_sum(n);
  else if (kind == "select") select_odd(n);
  else if (kind == "remove-if") remove_zip(n);
  else if (kind == "sort-pairs") sort_pairs(n);
  else if (kind == "sort-keys") words.at(2) == "u32" ? sort_keys<uint32_t>(n, mask()) : sort_keys<uint64_t>(n, mask());
  else if (kind == "segmented") words.at(2) == "u32" ? segmented<uint32_t>(n, ~0ull, number(3)) : segmented<uint8_t>(n, 1, number(3));
  else if (kind != "top-k") fail("there is no job " + kind);
  else if (number(2) == 1) top_k(n, number(3));
}
