// dot: each block sums its share of x[i] * y[i] in f64, and the last to finish adds up the blocks' sums in a fixed order.
// Needs `finished` zeroed, unless there is one block.
// Ordering: a block writes its sum, fences, and counts itself. The one that counts last fences before it reads them.
#include "common/ptx.cuh"
#include "common/warp.cuh"

using Real = REAL;
constexpr u32 kWarps = 16;

// Every thread must call this, and the first gets the sum. `warp_sums` may be reused only after another barrier.
__device__ inline f64 block_sum(f64 value, f64 (&warp_sums)[kWarps]) {
  value = team_sum(value);
  if (lane_id() == 0) warp_sums[warp_in_block()] = value;
  __syncthreads();
  return team_sum<kWarps>(warp_sums[lane_id() % kWarps]);
}

extern "C" __global__ void __launch_bounds__(kWarps* kWarp) dot(const DotParams p) {
  __shared__ f64 warp_sums[kWarps];
  const auto *x = reinterpret_cast<const Real*>(p.x), *y = reinterpret_cast<const Real*>(p.y);
  f64 sum = 0;
#pragma unroll 8
  for (u64 i = thread_in_grid(); i < p.n; i += gridDim.x * blockDim.x) sum += f64(x[i]) * y[i];
  sum = block_sum(sum, warp_sums);

  if (gridDim.x > 1) {
    bool is_last = false;
    if (threadIdx.x == 0) {
      p.sums[blockIdx.x] = sum;
      fence();
      is_last = atomicAdd(p.finished, 1u) == gridDim.x - 1;
      fence();
    }
    if (!__syncthreads_or(is_last)) return;
    sum = block_sum(threadIdx.x < gridDim.x ? p.sums[threadIdx.x] : 0, warp_sums);
  }
  if (threadIdx.x == 0) *reinterpret_cast<Real*>(p.out) = Real(sum);
}
