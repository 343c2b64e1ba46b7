// Times CUB and Thrust on the workloads of the sort benchmarks, with outputs and scratch allocated beforehand.
// It needs CCCL 3.2 or newer, for DeviceTopK. Build: nvcc -O3 -std=c++17 -arch=sm_90 cub.cu
#include <cub/cub.cuh>
#include <cub/device/device_topk.cuh>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/remove.h>
#include <thrust/tabulate.h>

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

template <class Reset, class Run> void timed(std::string name, size_t n, Reset reset, Run run) {
  const float ms = median_milliseconds(15, reset, run);
  std::printf("%-44s n=%-10zu %9.4f ms %8.2f G/s\n", name.c_str(), n, ms, n / ms / 1e6);
}

// `call(scratch, bytes)` follows CUB's convention: a null scratch asks for the size.
template <class Call> void timed_cub(std::string name, size_t n, Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Vec<char> scratch(bytes);
  timed(name, n, [] {}, [&] { check(call(raw(scratch), bytes)); });
}

template <class K> void sort_keys(std::string name, int n, uint64_t mask = ~0ull) {
  Vec<K> in = random<K>(n, mask), out(n);
  timed_cub(name, n, [&](void* s, size_t& b) { return cub::DeviceRadixSort::SortKeys(s, b, raw(in), raw(out), n); });
}

void sort_pairs(int n) {
  Vec<uint32_t> k = random<uint32_t>(n), v = k, k2(n), v2(n);
  timed_cub("sort pairs u32+u32", n, [&](void* s, size_t& b) {
    return cub::DeviceRadixSort::SortPairs(s, b, raw(k), raw(k2), raw(v), raw(v2), n);
  });
}

template <class K, class Length> void segmented(std::string name, int n, uint64_t mask, Length length) {
  std::vector<int> host{0};
  while (host.back() < n) host.push_back(std::min<long>(n, host.back() + long(length(host.size() - 1))));
  Vec<int> offsets = host, v(n), v2(n);
  Vec<K> k = random<K>(n, mask), k2(n);
  timed_cub("segmented stable pairs " + name, n, [&](void* s, size_t& b) {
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

void compaction(int n) {
  Vec<uint32_t> in = random<uint32_t>(n), out(n);
  Vec<int> kept(1);
  timed("copy u32", n, [] {}, [&] { check(cudaMemcpyAsync(raw(out), raw(in), 4ull * n, cudaMemcpyDeviceToDevice)); });
  timed_cub("exclusive sum u32", n, [&](void* s, size_t& b) { return cub::DeviceScan::ExclusiveSum(s, b, raw(in), raw(out), n); });
  timed_cub("select u32, half kept", n, [&](void* s, size_t& b) {
    return cub::DeviceSelect::If(s, b, raw(in), raw(out), raw(kept), n, Odd{});
  });
}

void remove_zip(int n) {
  Vec<int16_t> a0 = random<int16_t>(n, 1), b0 = random<int16_t>(n, 2), a(n), b(n);
  Vec<uint32_t> c(n), d(n);
  Vec<int> kept(1);
  auto rows = thrust::make_zip_iterator(a.begin(), b.begin(), c.begin(), d.begin());
  auto reset = [&] { a = a0, b = b0; };
  timed("thrust::remove_if zip(i16,i16,u32,u32)", n, reset, [&] { thrust::remove_if(rows, rows + n, BothZero{}); });
  size_t bytes = 0;
  auto keep = cuda::std::not_fn(BothZero{});
  check(cub::DeviceSelect::If(nullptr, bytes, rows, raw(kept), n, keep));
  Vec<char> scratch(bytes);
  timed("cub in-place select, same zip", n, reset, [&] { check(cub::DeviceSelect::If(raw(scratch), bytes, rows, raw(kept), n, keep)); });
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
  timed_cub("top-k f32, k " + std::to_string(k), n, [&](void* s, size_t& b) {
    const thrust::counting_iterator<uint32_t> numbers(0);
    return cub::DeviceTopK::MinPairs(s, b, raw(keys), raw(smallest), numbers, raw(positions), n, k, env);
  });
}

int main() {
  compaction(1 << 28);
  remove_zip(5'000'000), remove_zip(1 << 27);
  for (int bits : {12, 16, 20, 24, 28}) sort_keys<uint32_t>("sort keys u32", 1 << bits);
  sort_keys<uint64_t>("sort keys u64", 1 << 27);
  sort_keys<uint64_t>("sort keys u64, values below 2^24", 1 << 27, (1 << 24) - 1);
  sort_pairs(1 << 27);
  top_k(1 << 27, 100), top_k(1 << 27, 10'000), top_k(1 << 20, 100);
  const int n = 1 << 26;
  for (int length : {8, 32, 200, 1000, 10'000, 1'000'000, n / 4})
    segmented<uint32_t>("u32, length " + std::to_string(length), n, ~0ull, [=](size_t) { return length; });
  auto pareto = [](size_t segment) { return std::min(4e6, std::pow(1 - (mixed(segment) >> 11) * 0x1p-53, -1 / 0.8)); };
  segmented<uint32_t>("u32, Pareto 0.8", n, ~0ull, pareto);
  segmented<uint8_t>("0/1 bytes, length 5", n, 1, [](size_t) { return 5; });
}
