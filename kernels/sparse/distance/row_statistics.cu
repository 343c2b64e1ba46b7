// row_statistics: each row's statistics, and the lowest row that the metric cannot take. A warp for each
// row.
// `fault` starts zeroed and receives the complement of that row, so that the greatest is the lowest.
// For Chebyshev, `ranks` starts filled with the last rank. Lanes exchange values only by shuffles.
#include "sparse/distance/rows.cuh"
#include "sparse/distance/compensated_sum.cuh"

struct Row {
  const T* values;
  u64 length;

  template <typename Term>
  __device__ f64 greatest(Term term) const {
    f64 most = 0;
#pragma unroll 4
    for (u64 i = lane_id(); i < length; i += kWarp) most = fmax(most, term(f64(values[i])));
    return greatest_of_lanes(most);
  }

  template <typename Term>
  __device__ CompensatedSum sum(Term term) const {
    CompensatedSum total;
#pragma unroll 4
    for (u64 i = lane_id(); i < length; i += kWarp) total.add(term(f64(values[i])));
    total.join_lanes();
    return total;
  }
};

// Lane r ends with the magnitude of rank r. Each new peak is inserted by moving the lanes above it up by one.
__device__ inline f64 rank_peaks(const Row& row, u8* ranks) {
  T peak = 0;
  u64 position = 0;
  for (u64 at = 0; at < row.length; at += kWarp) {
    const T magnitude = at + lane_id() < row.length ? fabs(row.values[at + lane_id()]) : T(0);
    for (u32 rising = ballot(magnitude > __shfl_sync(kAllLanes, peak, kLastRank)); rising; rising &= rising - 1) {
      const u32 source = __ffs(rising) - 1;
      const T candidate = __shfl_sync(kAllLanes, magnitude, source), before = __shfl_up_sync(kAllLanes, peak, 1);
      const u64 position_before = __shfl_up_sync(kAllLanes, position, 1);
      if (candidate > peak) {
        const bool lands_here = lane_id() == 0 || candidate <= before;
        peak = lands_here ? candidate : before;
        position = lands_here ? at + source : position_before;
      }
    }
  }
  if (lane_id() < kLastRank && peak > 0) ranks[position] = u8(lane_id());
  return peak;
}

__device__ inline void angle_statistics(const Row& row, bool centred, f64 width, f64 (&planes)[3]) {
  f64 mean = 0;
  if (centred && row.length) {
    // Dividing the rest too makes the mean of a constant row exact.
    const CompensatedSum total = row.sum([](f64 x) { return x; });
    mean = total.value() / width;
    mean += (fma(-mean, width, total.value()) + total.rest()) / width;
  }
  const f64 absent = width - f64(row.length);
  const f64 scale = fmax(row.greatest([&](f64 x) { return fabs(x - mean); }), absent > 0 ? fabs(mean) : 0.0);
  planes[kMean] = mean;
  if (scale == 0) return;
  const auto square = [&](f64 x) { return (x - mean) / scale * ((x - mean) / scale); };
  planes[kOwn] = 1 / sqrt(row.sum(square).value() + (absent > 0 ? absent * square(0) : 0)) / scale;
  planes[kOffset] = mean * planes[kOwn] * sqrt(width);
}

extern "C" __global__ void row_statistics(const RowStatisticsParams p) {
  const u64 index = warp_in_grid();
  if (index >= p.rows) return;
  const Indices offsets = {p.offsets, p.wide};
  const Row row = {reinterpret_cast<const T*>(p.values) + offsets[index], offsets[index + 1] - offsets[index]};
  const bool distribution = compares_distributions(p.metric);
  bool bad = row.greatest([&](f64 x) { return f64(!isfinite(x) || (distribution && x < 0)); }) > 0;

  if (p.metric == kChebyshev) {
    const f64 peak = rank_peaks(row, p.ranks + offsets[index]);
    if (lane_id() < kPeaks) p.statistics[lane_id() * p.rows + index] = peak;
  } else {
    f64 planes[3] = {};
    if (p.metric == kCosine || p.metric == kCorrelation) {
      angle_statistics(row, p.metric == kCorrelation, p.width, planes);
      bad |= !isfinite(planes[kOwn]) || !isfinite(planes[kMean]);
    } else if (p.metric == kMinkowski) {
      planes[kOwn] = row.sum([&](f64 x) { return pow(fabs(x), p.power); }).value();
    } else {
      const bool squares = p.metric == kEuclidean || p.metric == kSqEuclidean, sizes = p.metric == kManhattan;
      planes[kOwn] = row.sum([&](f64 x) { return squares ? x * x : sizes ? fabs(x) : f64(x != 0); }).value();
    }
    if (distribution) {
      const CompensatedSum total = row.sum([](f64 x) { return x; });
      if (p.metric != kKl) planes[kOwn] = fmin(planes[kOwn], 1.0);
      planes[kSumHigh] = total.high > 0 ? total.value() : 1;
      planes[kSumLow] = total.rest();
      bad |= !isfinite(planes[kSumHigh]);
    }
#pragma unroll
    for (u32 plane = 0; plane < 3; ++plane) {
      if (lane_id() == plane) p.statistics[plane * p.rows + index] = planes[plane];
    }
  }
  if (bad && lane_id() == 0) atomicMax(p.fault, ~index);
}
