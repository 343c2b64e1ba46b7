// The metrics, in the order of `Metric::ALL`.
#pragma once
#include "common/types.cuh"

enum Metric : u32 {
  kDot,
  kCosine,
  kEuclidean,
  kSqEuclidean,
  kManhattan,
  kChebyshev,
  kMinkowski,
  kCanberra,
  kHamming,
  kCorrelation,
  kJaccard,
  kDice,
  kRussellRao,
  kJensenShannon,
  kHellinger,
  kKl,
};

constexpr f64 kLn2 = 0.693147180559945309417;

__device__ inline f64 infinity() { return __longlong_as_double(0x7ffll << 52); }
__device__ inline f32 not_a_number() { return __uint_as_float(0x7fc00000); }
__device__ inline bool compares_distributions(u32 metric) { return metric >= kJensenShannon; }
