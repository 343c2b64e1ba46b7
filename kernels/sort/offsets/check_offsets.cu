// check_offsets: the lowest bad offset, the first and last offsets, and the longest segment. One thread for each offset.
// `found` starts zeroed. It receives the complement of a bad position, so that the greatest is the lowest.
// No address depends on the data that it checks.
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

extern "C" __global__ void check_offsets(const CheckOffsetsParams p) {
  const Offsets offsets = {p.offsets, p.width};
  const u64 i = thread_in_grid();
  u64 fault = 0, length = 0;
  if (i <= p.segments) {
    const u64 offset = offsets[i], before = i ? offsets[i - 1] : offset;
    if (offset < before || offset > p.greatest) fault = ~i;
    length = offset - before;
    if (i == 0) p.found[2] = offset;
    if (i == p.segments) p.found[3] = offset;
  }
  fault = warp_max(fault), length = warp_max(length);
  if (lane_id() == 0 && fault) atomicMax(p.found, fault);
  if (lane_id() == 0 && length > load_relaxed(p.found + 1)) atomicMax(p.found + 1, length);
}
