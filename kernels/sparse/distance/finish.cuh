// From a pair's cell and the two rows' summaries to its distance, or to NaN where that would not be accurate enough.
#pragma once
#include "common/warp.cuh"
#include "sparse/distance/task.cuh"
#include "sparse/distance/terms.cuh"

// One task's cells, which `each` writes out and clears.
template <typename Cell>
struct Finish {
  const MeasureParams& p;
  const Task& task;
  Cell* cells;
  f64 own, query_length;

  // Returns whether this lane wrote a NaN.
  template <typename Distance>
  __device__ bool each(Distance distance) const {
    bool doubtful = false;
#pragma unroll 4
    for (u32 i = lane_id(); i < task.width; i += kWarp) {
      const T result = T(distance(cells[i], task.chunk * kChunk + i));
      cells[i] = {};
      __stcs(task.out + i, result);
      doubtful |= result != result;
    }
    return doubtful;
  }

  __device__ f64 other(u64 row) const { return task.rows.summary(kOwn, row); }

  // Whether `value`, left by cancellation among numbers of `size`, can be trusted. See `Doubt` in `metric.rs`.
  __device__ bool trusts(f64 value, f64 size, u64 row) const {
    const auto above = [&](f64 terms) { return value > fma(fma(terms, p.doubt_per_term, p.doubt), size, 1e-280); };
    return value < infinity() && (above(query_length) || above(f64(task.rows.length(row))));
  }

  // The rows' own sums, less twice their overlap.
  template <typename Shape>
  __device__ bool remainders(Shape shape) const {
    return each([&](f64 cell, u64 row) {
      const f64 size = own + other(row), rest = fma(cell, -2.0, size);
      return trusts(rest, size, row) ? T(shape(rest)) : T(not_a_number());
    });
  }

  __device__ bool roots(f64 factor) const {
    return remainders([&](f64 rest) {
      const f64 square = rest * factor;
      return sizeof(T) == 4 && f32(square) > 1e-30f && f32(square) < 1e30f ? sqrtf(f32(square)) : T(sqrt(square));
    });
  }

  __device__ bool angles(bool centred) const {
    const f64 offset = task.queries.summary(kOffset, task.query);
    return each([&](f64 cell, u64 row) {
      f64 distance = fma(-cell, own * other(row), 1.0), size = 1;
      if (centred) {
        const f64 other_offset = task.rows.summary(kOffset, row);
        distance = fma(offset, other_offset, distance);
        size = (1 + fabs(offset)) * (1 + fabs(other_offset));
      }
      return trusts(distance, size, row) ? fmin(T(distance), T(2)) : T(not_a_number());
    });
  }
};

__device__ inline bool finish(const Finish<f64>& f, Product) {
  switch (f.p.metric) {
    case kDot: return f.each([](f64 cell, u64) { return cell; });
    case kCosine: return f.angles(false);
    case kCorrelation: return f.angles(true);
    case kSqEuclidean: return f.remainders([](f64 rest) { return rest; });
    default: return f.roots(f.p.metric == kHellinger ? 0.5 : 1.0);
  }
}

// Manhattan and Canberra.
__device__ inline bool finish(const Finish<f64>& f, Summed) {
  return f.remainders([](f64 rest) { return rest; });
}

__device__ inline bool finish(const Finish<f64>& f, Entropy) { return f.roots(kLn2 / 2); }

__device__ inline bool finish(const Finish<f64>& f, Power) {
  return f.remainders([&](f64 rest) { return Power::raise(rest, 1 / f.p.parameter); });
}

__device__ inline bool finish(const Finish<f64>& f, Count) {
  const u32 metric = f.p.metric;
  if (metric == kKl) return f.each([&](f64 shared, u64) { return shared < f.own ? infinity() : not_a_number(); });
  return f.each([&](f64 shared, u64 row) {
    const f64 both = f.own + f.other(row);
    const f64 part = metric == kRussellRao ? f.p.width - shared : both - 2 * shared;
    const f64 whole = metric == kJaccard ? both - shared : metric == kDice ? both : f.p.width;
    return whole > 0 ? T(part) / T(whole) : T(0);
  });
}

// A row's first peak that is not shared is its greatest difference from 0. At the last rank, it is only a bound.
__device__ inline bool finish(const Finish<Peak::Cell>& f, Peak) {
  return f.each([&](Peak::Cell cell, u64 row) {
    T known = cell.value, bound = 0;
    const auto meet = [&](const Rows& rows, u64 index, u32 shared) {
      const u32 rank = __ffs(~shared | 1 << kLastRank) - 1;
      const T peak = T(rows.summary(rank, index));
      known = fmax(known, rank < kLastRank ? peak : T(0));
      bound = fmax(bound, peak);
    };
    meet(f.task.queries, f.task.query, cell.shared);
    meet(f.task.rows, row, cell.shared >> kPeaks);
    return bound <= known ? known : T(not_a_number());
  });
}
