// spmm_partition: the coordinate after every `steps` steps of the path. One thread for each cut.
// A cut inside a row of at most `whole_row` entries moves back to its start, so only longer rows need joining.
#include "sparse/matrix/indices.cuh"
#include "sparse/multiply/spmm/merge_path.cuh"

extern "C" __global__ void spmm_partition(const SpmmPartitionParams p) {
  const u64 cut = thread_in_grid();
  if (cut > p.tiles) return;
  const Indices offsets = {p.offsets, p.wide};
  const u64 steps = cut * p.steps;
  u64 row = 0;
  // Eight ways at once, since the time goes in waiting for each round of loads.
  for (u64 high = p.rows; row < high;) {
    const u64 stride = (high - row + 7) / 8;
    u32 passed = 0;
#pragma unroll
    for (u32 i = 1; i <= 8; ++i) {
      const u64 probe = min(row + i * stride, high);
      passed += offsets[probe] + probe <= steps;
    }
    row = min(row + passed * stride, high);
    high = min(row + stride - 1, high);
  }
  const u64 start = offsets[row];
  p.cuts[2 * cut] = row;
  p.cuts[2 * cut + 1] = row < p.rows && offsets[row + 1] - start > p.whole_row ? steps - row : start;
}
