// map_values: changes each value in place. One thread for each.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"
#include "sparse/matrix/real.cuh"

using Real = REAL;

// As `UnaryOp` in `matrix/values.rs`.
constexpr u32 kScale = 0;
constexpr u32 kSquare = 1;
constexpr u32 kRoot = 2;
constexpr u32 kMagnitude = 3;

extern "C" __global__ void map_values(const MapValuesParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  Real& x = reinterpret_cast<Real*>(p.values)[i];
  switch (p.op) {
    case kScale: x = times(x, reinterpret_cast<const Real*>(p.factors)[Indices{p.indices, p.wide}[i]]); break;
    case kSquare: x = times(x, x); break;
    case kRoot: x = sqrt(x); break;
    case kMagnitude: x = fabs(x); break;
    default: x = x < 0 ? 0 : x;
  }
}
