// top_k_lengths: the results of each segment and then a zero, or with no offsets, the offsets of rows of k.
// One thread for each number.
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

extern "C" __global__ void top_k_lengths(const TopKLengthsParams p) {
  const Offsets offsets = {p.offsets, p.offset_width};
  const u64 i = thread_in_grid();
  if (i <= p.segments) p.out[i] = !p.offsets ? i * p.k : min(offsets[min(i + 1, p.segments)] - offsets[i], p.k);
}
