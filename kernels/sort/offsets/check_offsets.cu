// check_offsets: the lowest bad offset, the longest segment, the first and last offsets, and the number of segments in
// each size class, in that order in `found`, which starts zeroed. Blocks stride over the offsets.
// `found` receives the complement of a bad position, so that the greatest is the lowest.
// No address in global memory depends on the data that it checks.
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

extern "C" __global__ void check_offsets(const CheckOffsetsParams p) {
  __shared__ u32 class_counts[kSizeClasses];
  if (threadIdx.x < kSizeClasses) class_counts[threadIdx.x] = 0;
  __syncthreads();

  const Offsets offsets = {p.offsets, p.width};
  u64 fault = 0, longest = 0;
#pragma unroll 4
  for (u64 i = thread_in_grid(); i <= p.segments; i += u64(gridDim.x) * blockDim.x) {
    const u64 offset = offsets[i], before = offsets[i ? i - 1 : 0];
    if (offset < before || offset > p.greatest) fault = max(fault, ~i);
    longest = max(longest, offset - before);
    if (i) atomicAdd(&class_counts[size_class(offset - before)], 1u);
  }
  fault = warp_max(fault), longest = warp_max(longest);
  if (lane_id() == 0 && fault) atomicMax(p.found, fault);
  if (lane_id() == 0) atomicMax(p.found + 1, longest);
  if (thread_in_grid() == 0) p.found[2] = offsets[0], p.found[3] = offsets[p.segments];
  __syncthreads();
  if (threadIdx.x < kSizeClasses && class_counts[threadIdx.x]) {
    atomicAdd(p.found + 4 + threadIdx.x, u64(class_counts[threadIdx.x]));
  }
}
