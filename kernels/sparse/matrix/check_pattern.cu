// check_pattern: the lowest position of a bad offset, and of a column out of range. One thread for each position.
// `faults` starts zeroed and receives the complement of each position, so that the greatest is the lowest.
// No address depends on the data that it checks.
#include "common/warp.cuh"

// Whole warp.
__device__ inline void report(u64* fault, bool is_bad, u64 position) {
  const u32 bad_lanes = ballot(is_bad);
  if (is_bad && lanes_before(bad_lanes) == 0) atomicMax(fault, ~position);
}

extern "C" __global__ void check_pattern(const CheckPatternParams p) {
  const u64 i = thread_in_grid();
  bool bad_offset = false;
  if (i <= p.rows) {
    const u32 offset = p.offsets[i];
    bad_offset = (i == 0 ? offset != 0 : offset < p.offsets[i - 1]) ||
                 (i == p.rows ? offset != p.entries : offset > p.entries);
  }
  report(p.faults, bad_offset, i);
  report(p.faults + 1, i < p.entries && p.columns[i] >= p.column_count, i);
}
