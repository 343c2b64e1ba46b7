// A pair's distance from its definition, in forms that do not cancel. `cpu/direct.rs` is the same on a CPU.
#pragma once
#include "sparse/distance/pair.cuh"
#include "sparse/matrix/real.cuh"

// Two values as shares of their rows' sums. The difference is accurate even where the shares round to the same.
struct Probabilities {
  f64 p, q, difference;
};

struct RowSums {
  f64 a_high, a_low, b_high, b_low;

  __device__ Probabilities shares(f64 x, f64 y) const {
    const auto rest = [](f64 value, f64 share, f64 high, f64 low) {
      return fma(-share, low, fma(-share, high, value)) / high;
    };
    const f64 p = x / a_high, q = y / b_high;
    return {p, q, (p - q) + (rest(x, p, a_high, a_low) - rest(y, q, b_high, b_low))};
  }
};

__device__ inline f64 hellinger_term(Probabilities s) {
  const f64 gap = s.p + s.q > 0 ? s.difference / (sqrt(s.p) + sqrt(s.q)) : 0;
  return gap * gap;
}

__device__ inline f64 jensen_shannon_term(Probabilities s) {
  const f64 low = fmin(s.p, s.q), high = fmax(s.p, s.q), both = low + high;
  if (low == 0) return high * kLn2;
  const f64 t = fabs(s.difference) / both;
  if (t < 0.5) return both / 2 * (log1p(-t * t) + t * log1p(2 * t / (1 - t)));
  return low * log(2 * low / both) + high * log(2 * high / both);
}

__device__ inline f64 kl_term(Probabilities s) {
  if (s.p == 0) return 0;
  return s.p * (fabs(s.difference) < s.q / 2 ? log1p(s.difference / s.q) : log(s.p) - log(s.q));
}

__device__ inline f64 canberra_term(f64 x, f64 y) {
  if (isinf(fabs(x) + fabs(y))) x /= 2, y /= 2;
  return x == y ? 0 : fabs(x - y) / (fabs(x) + fabs(y));
}

// Half the squared distance between the centred rows at unit length.
__device__ inline f64 direct_angle(const Pair& pair, u64 i, u64 j, f64 width) {
  const f64 a_scale = pair.a.statistic(kOwn, i), b_scale = pair.b.statistic(kOwn, j);
  if (a_scale == 0 || b_scale == 0) return 1;
  const f64 a_mean = pair.a.statistic(kMean, i), b_mean = pair.b.statistic(kMean, j);
  const auto square = [&](f64 x, f64 y) {
    const f64 gap = times(x - a_mean, a_scale) - times(y - b_mean, b_scale);
    return gap * gap;
  };
  CompensatedSum visited;
  const f64 present = pair.sum([&](f64 x, f64 y) { return visited.high += 1, square(x, y); });
  const f64 absent = width - pair.total(visited);
  return fmin((present + (absent > 0 ? absent * square(0, 0) : 0)) / 2, 2.0);
}

// The differences are scaled by the greatest, so that their powers neither overflow nor vanish.
__device__ inline f64 direct_norm(const Pair& pair, f64 power) {
  const f64 scale = pair.greatest_difference();
  if (scale == 0 || isinf(scale)) return scale;
  if (power == 2) return scale * sqrt(pair.sum([&](f64 x, f64 y) { return (x - y) / scale * ((x - y) / scale); }));
  return scale * pow(pair.sum([&](f64 x, f64 y) { return pow(fabs(x - y) / scale, power); }), 1 / power);
}

// The metrics that only count are exact, and never come here.
__device__ inline f64 direct(const Pair& pair, u64 i, u64 j, u32 metric, f64 power, f64 width) {
  const RowSums sums = {pair.a.statistic(kSumHigh, i), pair.a.statistic(kSumLow, i), pair.b.statistic(kSumHigh, j),
                        pair.b.statistic(kSumLow, j)};
  switch (metric) {
    case kCosine:
    case kCorrelation: return direct_angle(pair, i, j, width);
    case kEuclidean:
    case kMinkowski: return direct_norm(pair, power);
    case kSqEuclidean: return pair.sum([](f64 x, f64 y) { return (x - y) * (x - y); });
    case kManhattan: return pair.sum([](f64 x, f64 y) { return fabs(x - y); });
    case kChebyshev: return pair.greatest_difference();
    case kCanberra: return pair.sum([](f64 x, f64 y) { return canberra_term(x, y); });
    case kHellinger: return sqrt(pair.sum([&](f64 x, f64 y) { return hellinger_term(sums.shares(x, y)); }) / 2);
    case kJensenShannon: return sqrt(pair.sum([&](f64 x, f64 y) { return jensen_shannon_term(sums.shares(x, y)); }) / 2);
    case kKl: {
      CompensatedSum sum;
      pair.each_of_first([&](f64 x, f64 y) { sum.add(kl_term(sums.shares(x, y))); });
      return fmax(pair.total(sum), 0.0);
    }
    default: return pair.sum([](f64 x, f64 y) { return times(x, y); });
  }
}
