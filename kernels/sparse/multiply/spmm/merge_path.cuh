// A product with a vector or a dense matrix walks one merge path, whose steps are A's entries and the ends of its rows.
// Equal cuts of that path are equal work, however the entries are spread. See `multiply/spmm/cuda.rs`.
#pragma once
#include "common/warp.cuh"

// A coordinate on the path: the rows that have ended, and the entries that have passed.
template <typename Index>
struct Cut {
  Index row, entry;

  __device__ Cut(const u64* cuts, u64 cut) : row(cuts[2 * cut]), entry(cuts[2 * cut + 1]) {}
};

// `alpha * sum + beta * y`. A `beta` of 0 does not read `y`, which may be NaN or unwritten.
template <typename Real>
__device__ inline Real blend(Real alpha, Real sum, Real beta, const Real* y) {
  return beta == 0 ? alpha * sum : alpha * sum + beta * *y;
}
