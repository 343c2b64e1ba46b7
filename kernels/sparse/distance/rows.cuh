// A canonical matrix of `T`, and the summary of each row, which `summary.rs` describes.
#pragma once
#include "sparse/distance/metric.cuh"
#include "sparse/matrix/indices.cuh"

// The planes of a summary.
constexpr u32 kOwn = 0, kMean = 1, kOffset = 2, kSumHigh = 1, kSumLow = 2;
// Chebyshev's planes hold a row's greatest magnitudes. Every later one has the last rank too.
constexpr u32 kPeaks = 16, kLastRank = kPeaks - 1;

struct Rows {
  Indices offsets, columns;
  const T* values;
  const f64* summaries;
  u64 count;

  __device__ Rows(const u8* offsets, const u8* columns, const u8* values, const f64* summaries, u64 count, u32 wide)
      : offsets{offsets, wide},
        columns{columns, wide},
        values(reinterpret_cast<const T*>(values)),
        summaries(summaries),
        count(count) {}

  __device__ u64 length(u64 row) const { return offsets[row + 1] - offsets[row]; }
  __device__ f64 summary(u32 plane, u64 row) const { return __ldg(summaries + plane * count + row); }

  // What stands for a row's value in the terms of shared columns.
  __device__ T weight(u32 metric, u64 row, T value) const {
    if (metric != kJensenShannon && metric != kHellinger) return value;
    const f64 share = value / summary(kSumHigh, row);
    return T(metric == kHellinger ? sqrt(share) : share);
  }
};
