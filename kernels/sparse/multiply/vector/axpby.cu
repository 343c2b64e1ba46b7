// axpby: y = a * x + b * y, where a `b` of 0 ignores y. Each thread has kItems elements of its own.
#include "common/warp.cuh"
#include "sparse/matrix/real.cuh"

using Real = REAL;
constexpr u32 kItems = 4;

// As `Scalar` in `multiply/vector/scalar.rs`.
__device__ inline Real scalar(f64 factor, const u8* numerator, const u8* denominator) {
  if (!numerator) return Real(factor);
  const Real above = *reinterpret_cast<const Real*>(numerator);
  return times(Real(factor), denominator && above != 0 ? above / *reinterpret_cast<const Real*>(denominator) : above);
}

extern "C" __global__ void axpby(const AxpbyParams p) {
  const Real a = scalar(p.a, p.a_numerator, p.a_denominator), b = scalar(p.b, p.b_numerator, p.b_denominator);
  const auto* x = reinterpret_cast<const Real*>(p.x);
  auto* y = reinterpret_cast<Real*>(p.y);
  const u64 first = u64(blockIdx.x) * blockDim.x * kItems + threadIdx.x;
  Real results[kItems];
#pragma unroll
  for (u32 item = 0; item < kItems; ++item) {
    const u64 i = first + item * blockDim.x;
    if (i < p.n) results[item] = b == 0 ? times(a, x[i]) : plus(times(a, x[i]), times(b, y[i]));
  }
#pragma unroll
  for (u32 item = 0; item < kItems; ++item) {
    const u64 i = first + item * blockDim.x;
    if (i < p.n) y[i] = results[item];
  }
}
