// Times every way in which CUB can sort pairs stably in segments: cub_segmented segmented LENGTH u32|bits SEGMENT_LENGTH
// A segment length of 0 stands for Pareto lengths. Outputs and scratch are allocated beforehand, and the radix sorts are
// told how many bits the keys have.
#include <thrust/fill.h>

#include <cmath>

#include "cub_shared.cuh"

// The rows that share one search of all the offsets.
constexpr int kTileRows = 256;
// Beyond this, the launches of a sort for each segment take far longer than any other method.
constexpr int kMostSeparateSorts = 1024;
constexpr int kStreams = 8;

std::vector<int> offsets_of(int n, long usual) {
  const auto pareto = [](size_t segment) { return std::min(4e6, std::pow(1 - (mixed(segment) >> 11) * 0x1p-53, -1 / 0.8)); };
  std::vector<int> ends{0};
  while (ends.back() < n) ends.push_back(std::min<long>(n, ends.back() + (usual ? usual : long(pareto(ends.size() - 1)))));
  return ends;
}

template <class K> double by_segmented_sort(Pairs<K>& p) {
  return seconds_of([&](void* s, size_t& b) {
    return cub::DeviceSegmentedSort::StableSortPairs(s, b, raw(p.keys), raw(p.sorted), raw(p.rows), raw(p.order), p.n,
                                                     p.segments, raw(p.offsets), raw(p.offsets) + 1);
  });
}

template <class K> double by_segmented_radix_sort(Pairs<K>& p) {
  return seconds_of([&](void* s, size_t& b) {
    return cub::DeviceSegmentedRadixSort::SortPairs(s, b, raw(p.keys), raw(p.sorted), raw(p.rows), raw(p.order), p.n,
                                                    p.segments, raw(p.offsets), raw(p.offsets) + 1, 0, p.bits);
  });
}

// The segment of a tile's first row, or the last segment for the tile beyond the end.
struct FirstSegment {
  const int* offsets;
  int segments, n;
  __device__ int operator()(int tile) const {
    const long row = long(tile) * kTileRows;
    return row < n ? segment_of(row, offsets, 0, segments - 1) : segments - 1;
  }
};

// A row searches only its own tile's segments, so that packing costs little more than its reads and writes.
template <class Composite> struct Pack {
  const int *offsets, *first_segments;
  int bits;
  __device__ Composite operator()(int row, uint64_t key) const {
    const int* tile = first_segments + row / kTileRows;
    return Composite(uint64_t(segment_of(row, offsets, tile[0], tile[1])) << bits | key);
  }
};

template <class K> struct Unpack {
  int bits;
  __device__ K operator()(uint64_t composite) const { return K(composite & low_bits(bits)); }
};

// One sort of (segment, key). Making that key from the offsets, and taking it apart again, are timed too.
template <class Composite, class K> double by_composite_key(Pairs<K>& p, int end_bit) {
  const thrust::counting_iterator<int> numbers(0);
  Vec<int> first_segments(p.n / kTileRows + 2);
  Vec<Composite> packed(p.n), sorted(p.n);
  return seconds_of([&](void* s, size_t& b) {
    const auto sort = [&] {
      return cub::DeviceRadixSort::SortPairs(s, b, raw(packed), raw(sorted), raw(p.rows), raw(p.order), p.n, 0, end_bit);
    };
    if (!s) return sort();
    require(cub::DeviceTransform::Transform(numbers, raw(first_segments), int(first_segments.size()),
                                            FirstSegment{raw(p.offsets), p.segments, p.n}));
    require(cub::DeviceTransform::Transform(cuda::std::make_tuple(numbers, raw(p.keys)), raw(packed), p.n,
                                            Pack<Composite>{raw(p.offsets), raw(first_segments), p.bits}));
    require(sort());
    return cub::DeviceTransform::Transform(raw(sorted), raw(p.sorted), p.n, Unpack<K>{p.bits});
  });
}

// A sort for each segment, with the offsets known on the host. The streams are blocking ones, so they wait for the timer's
// first event on the default stream, and its second waits for them.
template <class K> double by_separate_sorts(Pairs<K>& p, const std::vector<int>& ends) {
  const auto sort = [&](int segment, void* s, size_t& b, cudaStream_t stream) {
    const int at = ends[segment];
    require(cub::DeviceRadixSort::SortPairs(s, b, raw(p.keys) + at, raw(p.sorted) + at, raw(p.rows) + at, raw(p.order) + at,
                                            ends[segment + 1] - at, 0, p.bits, stream));
  };
  size_t most = 0, bytes = 0;
  for (int segment = 0; segment < p.segments; segment++) sort(segment, nullptr, bytes, nullptr), most = std::max(most, bytes);
  Vec<char> scratch[kStreams];
  cudaStream_t streams[kStreams];
  for (int at = 0; at < kStreams; at++) scratch[at].resize(most), require(cudaStreamCreate(&streams[at]));
  return seconds_of([] {}, [&] {
    for (int segment = 0; segment < p.segments; segment++)
      sort(segment, raw(scratch[segment % kStreams]), most, streams[segment % kStreams]);
  });
}

// Returns whether every method was right. One that fails gets no time, and does not stop the rest.
template <class K> bool time_each(const std::vector<int>& ends, int bits) {
  Pairs<K> p(ends, bits);
  bool all_right = true;
  const auto attempt = [&](const std::string& name, auto method) {
    try {
      thrust::fill(p.order.begin(), p.order.end(), -1);
      thrust::fill(p.sorted.begin(), p.sorted.end(), K(~0u));
      const double seconds = method();
      require(p.are_sorted(), "the result is wrong");
      say("CUB", seconds, name);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", name.c_str(), error.what());
      all_right = false;
      cudaGetLastError();  // Or the next method would take the error for its own.
    }
  };
  int end_bit = bits;
  while ((p.segments - 1) >> (end_bit - bits)) end_bit++;

  attempt("DeviceSegmentedSort", [&] { return by_segmented_sort(p); });
  attempt("DeviceSegmentedRadixSort", [&] { return by_segmented_radix_sort(p); });
  attempt("DeviceRadixSort of a " + std::to_string(end_bit) + "-bit composite key",
          [&] { return end_bit <= 32 ? by_composite_key<uint32_t>(p, end_bit) : by_composite_key<uint64_t>(p, end_bit); });
  if (p.segments <= kMostSeparateSorts) attempt("DeviceRadixSort of each segment", [&] { return by_separate_sorts(p, ends); });
  return all_right;
}

int main(int count, char** arguments) try {
  if (count != 5) fail("usage: cub_segmented segmented LENGTH u32|bits SEGMENT_LENGTH");
  const long n = std::stol(arguments[2]), usual = std::stol(arguments[4]);
  if (n < 1 || n > INT_MAX || usual < 0) fail("this program takes positive 32-bit lengths");
  const std::vector<int> ends = offsets_of(n, usual);
  return !(std::string(arguments[3]) == "u32" ? time_each<uint32_t>(ends, 32) : time_each<uint8_t>(ends, 1));
} catch (const std::exception& error) {
  fail(error.what());
}
