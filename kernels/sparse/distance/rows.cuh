// A canonical matrix of `T`, and the statistics of each row, which `statistics.rs` describes.
#pragma once
#include "sparse/distance/metric.cuh"
#include "sparse/matrix/indices.cuh"

// The planes of the statistics.
constexpr u32 kOwn = 0, kMean = 1, kOffset = 2, kSumHigh = 1, kSumLow = 2;
// Chebyshev's planes hold a row's greatest magnitudes. Every later one has the last rank too.
constexpr u32 kPeaks = 16, kLastRank = kPeaks - 1;

struct Rows {
  Indices offsets, columns;
  const T* values;
  const f64* statistics;
  u64 count;

  __device__ Rows(const u8* offsets, const u8* columns, const u8* values, const f64* statistics, u64 count, u32 wide)
      : offsets{offsets, wide},
        columns{columns, wide},
        values(reinterpret_cast<const T*>(values)),
        statistics(statistics),
        count(count) {}

  __device__ u64 length(u64 row) const { return offsets[row + 1] - offsets[row]; }
  __device__ f64 statistic(u32 plane, u64 row) const { return __ldg(statistics + plane * count + row); }

  // What stands for a row's value in the terms of shared columns.
  __device__ T weight(u32 metric, u64 row, T value) const {
    if (metric != kJensenShannon && metric != kHellinger) return value;
    const f64 share = value / statistic(kSumHigh, row);
    return T(metric == kHellinger ? sqrt(share) : share);
  }
};
