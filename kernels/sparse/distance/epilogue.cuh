// The epilogue: from a pair's cell and the two rows' statistics to its distance, or to NaN where that is inexact.
#pragma once
#include "common/warp.cuh"
#include "sparse/distance/task.cuh"
#include "sparse/distance/terms.cuh"

// The row that a query is measured against.
struct Other {
  u64 row;
  f64 own;
  f64 error_bound;  // The pair's, as `error_bound.rs` defines it.

  // Whether `value`, left by cancellation among numbers of `size`, can be trusted.
  __device__ bool trusts(f64 value, f64 size) const {
    return (value > fma(error_bound, size, 1e-280)) & (value < infinity());
  }
};

// One task's cells.
template <typename Cell>
struct Epilogue {
  const PairwiseParams& p;
  const Task& task;
  const Cell* cells;
  f64 own;

  __device__ f64 error_bound(u64 terms) const { return fma(f64(terms), p.error_per_term, p.error_bound); }

  // Writes every distance, and returns whether this lane left a NaN.
  template <typename Distance>
  __device__ bool each(Distance distance) const {
    constexpr u32 kHeld = 4;
    const u64 first_row = task.chunk * kChunk;
    const f64* const others = task.rows.statistics + first_row;
    const f64 first_bound = error_bound(task.queries.length(task.query));
    bool inexact = false;
#pragma unroll 1
    for (u64 at = lane_id(); at < task.width; at += kHeld * kWarp) {
      const i32 left = i32(task.width - at);
      f64 held[kHeld];
#pragma unroll
      for (i32 i = 0; i < kHeld; ++i) held[i] = i * i32(kWarp) < left ? __ldg(others + at + i * kWarp) : 0;
#pragma unroll
      for (i32 i = 0; i < kHeld; ++i) {
        if (i * i32(kWarp) >= left) break;
        const T result = T(distance(cells[at + i * kWarp], Other{first_row + at + i * kWarp, held[i], first_bound}));
        __stcs(task.out + at + i * kWarp, result);
        inexact |= result != result;
      }
    }
    if (!inexact) return false;

    // A second look settles a row against itself, and a pair that is trusted once the shorter row bounds its terms.
    inexact = false;
#pragma unroll 1
    for (u32 at = lane_id(); at < task.width; at += kWarp) {
      if (!isnan(task.out[at])) continue;
      const u64 row = first_row + at;
      const T result = T(distance(cells[at], Other{row, others[at], error_bound(task.rows.length(row))}));
      const bool is_self = p.one_matrix && row == task.query && own != 0;
      task.out[at] = is_self ? T(0) : result;
      inexact |= !is_self && result != result;
    }
    return inexact;
  }

  // The rows' own sums, less twice their overlap.
  template <typename Shape>
  __device__ bool remainders(Shape shape) const {
    return each([&](f64 cell, Other other) {
      const f64 size = own + other.own, rest = fma(cell, -2.0, size);
      const T result = T(shape(rest));
      return other.trusts(rest, size) ? result : T(not_a_number());
    });
  }

  __device__ bool roots(f64 factor) const {
    return remainders([&](f64 rest) {
      const T square = T(rest * factor);
      return sizeof(T) == 8 || (square > 1e-36f && square < 1e38f) ? sqrt(square) : T(not_a_number());
    });
  }

  __device__ bool angles(bool centred) const {
    const f64 offset = centred ? task.queries.statistic(kOffset, task.query) : 0;
    return each([&](f64 cell, Other other) {
      f64 distance = fma(-cell, own * other.own, 1.0), size = 1;
      if (centred) {
        const f64 other_offset = task.rows.statistic(kOffset, other.row);
        distance = fma(offset, other_offset, distance);
        size = (1 + fabs(offset)) * (1 + fabs(other_offset));
      }
      return other.trusts(distance, size) ? fmin(T(distance), T(2)) : T(not_a_number());
    });
  }
};

__device__ inline bool finish(const Epilogue<f64>& f, Product) {
  switch (f.p.metric) {
    case kDot: return f.each([](f64 cell, Other) { return cell; });
    case kCosine: return f.angles(false);
    case kCorrelation: return f.angles(true);
    case kSqEuclidean: return f.remainders([](f64 rest) { return rest; });
    default: return f.roots(f.p.metric == kHellinger ? 0.5 : 1.0);
  }
}

// Manhattan and Canberra.
__device__ inline bool finish(const Epilogue<f64>& f, Summed) {
  return f.remainders([](f64 rest) { return rest; });
}

__device__ inline bool finish(const Epilogue<f64>& f, Entropy) { return f.roots(kLn2 / 2); }

__device__ inline bool finish(const Epilogue<f64>& f, Power) {
  return f.remainders([&](f64 rest) { return Power::raise(rest, 1 / f.p.parameter); });
}

__device__ inline bool finish(const Epilogue<f64>& f, Count) {
  const u32 metric = f.p.metric;
  if (metric == kKl) return f.each([&](f64 shared, Other) { return shared < f.own ? infinity() : not_a_number(); });
  return f.each([&](f64 shared, Other other) {
    const f64 both = f.own + other.own;
    const f64 part = metric == kRussellRao ? f.p.width - shared : both - 2 * shared;
    const f64 whole = metric == kJaccard ? both - shared : metric == kDice ? both : f.p.width;
    return whole > 0 ? T(part) / T(whole) : T(0);
  });
}

// A row's first peak that is not shared is its greatest difference from 0. At the last rank, it is only a bound.
__device__ inline bool finish(const Epilogue<Peak::Cell>& f, Peak) {
  return f.each([&](Peak::Cell cell, Other other) {
    const auto first_unshared = [](u32 shared) { return u32(__ffs(~shared | 1 << kLastRank) - 1); };
    const u32 rank = first_unshared(cell.shared), other_rank = first_unshared(cell.shared >> kPeaks);
    const T peak = T(rank ? f.task.queries.statistic(rank, f.task.query) : f.own);
    const T other_peak = T(other_rank ? f.task.rows.statistic(other_rank, other.row) : other.own);
    const T known = fmax(cell.value, fmax(rank < kLastRank ? peak : T(0), other_rank < kLastRank ? other_peak : T(0)));
    return fmax(peak, other_peak) <= known ? known : T(not_a_number());
  });
}
