// run_lengths: the differences of consecutive offsets. One thread for each run.
#include "common/warp.cuh"

extern "C" __global__ void run_lengths(const RunLengthsParams p) {
  const u64 run = thread_in_grid();
  if (run < p.runs) p.lengths[run] = p.offsets[run + 1] - p.offsets[run];
}
