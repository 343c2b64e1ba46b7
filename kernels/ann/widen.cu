// widen: copies the selected rows as f32, a thread for each value.
#include "ann/rows.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) widen(const WidenParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.rows * p.dim) return;
  with_elements(p.kind, p.values, [&](auto* values) {
    p.out[at] = to_float(values[selected(p.ids, at / p.dim) * p.dim + at % p.dim]);
  });
}
