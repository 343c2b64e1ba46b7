// Correct kernels, for the faults that lie in host code.
#include "common/types.cuh"

extern "C" __global__ void produce(u32* data) {
  data[threadIdx.x] = threadIdx.x;  // <- no_wait_between_streams
}

extern "C" __global__ void consume(const u32* data, u32* out) {
  out[threadIdx.x] = data[threadIdx.x];  // <- no_wait_between_streams
}

extern "C" __global__ void __launch_bounds__(128) bounded(u32* out) {
  __shared__ u32 words[256];
  words[threadIdx.x] = 1;
  out[threadIdx.x] = words[threadIdx.x];
}

extern "C" __global__ void give_up() { __trap(); }
