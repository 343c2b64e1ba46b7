// Arithmetic that rounds at every step, as SciPy's does. The compiler would fuse `a * b + c`, and change its last bit.
#pragma once
#include "common/types.cuh"

__device__ inline f32 times(f32 a, f32 b) { return __fmul_rn(a, b); }
__device__ inline f64 times(f64 a, f64 b) { return __dmul_rn(a, b); }
__device__ inline f32 plus(f32 a, f32 b) { return __fadd_rn(a, b); }
__device__ inline f64 plus(f64 a, f64 b) { return __dadd_rn(a, b); }
