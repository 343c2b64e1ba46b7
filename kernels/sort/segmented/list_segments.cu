// list_segments: lists each medium segment by its size class, and each long one among the first round's partitions.
// One thread for each segment.
#include "sort/segmented/work.cuh"

extern "C" __global__ void list_segments(const SegmentedParams p) {
  const Offsets offsets = {p.offsets, p.offset_width};
  const u64 segment = thread_in_grid();
  const u64 start = segment < p.segments ? offsets[segment] : 0;
  const u64 len = segment < p.segments ? offsets[segment + 1] - start : 0;
  const bool is_partition = len > p.longest_medium;
  if (is_partition) Round(p, 0).add(start, len, p.key_bits + (p.validity ? kDigitBits : 0), kInput);
  add_subarrays(p, is_partition || len <= p.longest_small ? 0 : size_class(len), Subarray::of(start, u32(len), kInput));
}
