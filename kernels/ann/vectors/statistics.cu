// statistics: finds the first row that is not finite, the first that is too long, too short and zero and, if `hashes` is given,
// hashes each row and finds the greatest squared length. Needs `findings` zeroed; it holds maxima, so rows are inverted.
// With `is_flag`, it is one word, which any such row sets.
#include "ann/vectors/rows.cuh"
#include "common/mix.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) statistics(const StatisticsParams p) {
  with_elements(p.kind, p.values, [&](auto* values) {
    u64 most = 0;
    for (u64 row = warp_in_grid(); row < p.rows; row += u64(gridDim.x) * (blockDim.x / kWarp)) {
      f64 square = 0;
      u64 hash = 0;
      for (u32 column = 4 * lane_id(); column < p.dim; column += 4 * kWarp) {
        const Quad<f32> quad = load_quad(values + row * p.dim, p.dim, column);
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
          square += f64(quad.at[i]) * quad.at[i];
          if (p.hashes) hash += mix(u64(column + i) << 32 | __float_as_uint(quad.at[i] + 0.0f));
        }
      }
      square = team_sum(square);
      if (p.hashes) hash = team_sum(hash);
      const u32 oddity = !isfinite(square) ? 1 : square > p.longest ? 2 : square == 0 ? 4 : square < p.shortest ? 3 : 0;
      if (oddity && lane_id() == 0) {
        if (p.is_flag) store_relaxed(p.findings, u64(1));
        else atomicMax(p.findings + oddity, ~row);
      }
      most = max(most, u64(__double_as_longlong(square)));
      if (p.hashes && lane_id() == 0) p.hashes[row] = hash;
    }
    if (p.hashes && lane_id() == 0) atomicMax(p.findings, most);
  });
}
