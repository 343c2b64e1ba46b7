// prove: marks each query for which a row that the half-precision pass dropped might still be among the k nearest.
// No dropped row scored above the last candidate; `flat/error_bound.rs` derives what that means. A warp serves one query.
#include "ann/quantize/codes.cuh"
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) prove(const ProveParams p) {
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  // If the candidates leave room, only the floor from `floors.cu` has dropped any row.
  const u64 last = p.candidates[(query + 1) * p.keep - 1];
  const f64 ceiling = score_of<f32>(key_rank(last));
  f64 floor;  // No dropped row is nearer than this.
  if (p.metric == kDot) {
    f64 square = 0, shift = 0;
    for (u32 column = lane_id(); column < p.dim; column += kWarp) {
      const f64 value = p.queries[query * p.dim + column];
      square += value * value, shift += value * p.centre[column];
    }
    floor = -((ceiling + p.absolute_error) * sqrt(team_sum(square)) / p.scale + team_sum(shift));
  } else {
    const f64 query_square = -2 * f64(__uint_as_float(p.query_biases[query]));
    const f64 code_distance = sqrt(fmax(query_square - 2 * ceiling, 0.0));
    const f64 slack = p.relative_error * (code_distance + 2 * sqrt(query_square)) + p.absolute_error;
    const f64 distance = fmax(code_distance - slack, 0.0) / p.scale;
    floor = p.metric == kCosine ? distance * distance / 2 : distance * distance;
  }
  // Compared in f32, since a row that rounds to the same distance could win the tie.
  const f32 kth = distance_of(key_rank(p.found[(query + 1) * p.k - 1]));
  if (lane_id() == 0) p.unproven[query] = !(key_id(last) == kNoId || __double2float_rd(floor) > kth || kth <= p.enough);
}
