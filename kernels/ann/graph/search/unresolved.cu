// unresolved: marks each query whose hits the codes are too coarse to have chosen, or that missed a row equal to it.
// The mark is 2 if its code is clamped, and else 1. `graph/search/resolution.rs` has the rule. A warp serves one query.
#include "ann/quantize/encode.cuh"

extern "C" __global__ void __launch_bounds__(256) unresolved(const UnresolvedParams p) {
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  const f32* values = p.queries + query * p.dim;
  const f64 square = p.length > 0 ? squared_length(values, p.dim) : 1;
  const f64 factor = p.length > 0 && square > 0 ? p.length / sqrt(square) : 1;
  f64 error = 0;
  for (u32 column = lane_id(); column < p.dim; column += kWarp) {
    const f64 coded = decode(p.encoding, p.codes + query * p.code_bytes, column);
    const f64 difference = (values[column] * factor - p.centre[column]) * p.scale - coded;
    error += difference * difference;
  }
  error = team_sum(error);
  const f32 first = distance_of(key_rank(p.keys[query * p.width]));
  const f32 last = distance_of(key_rank(p.keys[(query + 1) * p.width - 1]));
  const bool is_clamped = error > p.most_rounding;
  const f64 spread = last - first;
  const f64 clear = p.is_dot ? spread * spread * p.dim / square : last;
  const f64 blur = fmax((is_clamped ? p.clamped_clearance : p.clearance) * error, p.least_square);
  const bool is_blurred = clear * p.to_code_units < blur;
  const bool lost_its_equal = p.seeds && p.seeds[query] != kNoId && first > p.resolution;
  if (lane_id() == 0) p.flags[query] = square > 0 && last > p.enough && (is_blurred || lost_its_equal) ? 1 + is_clamped : 0;
}
