// scatter: copies each row of `width` keys to the row of `out` that `rows` names. No row is named twice.
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) scatter(const ScatterParams p) {
  const u64 at = thread_in_grid();
  if (at < p.count) p.out[p.rows[at / p.width] * p.width + at % p.width] = p.keys[at];
}
