// floors: for each query, the score below which a row is surely farther than the last of its `k` earlier hits. It inverts
// the bound of `prove.cu`. Each query gets `keep` keys, all missing, of which the last has the floor's rank. A warp serves one query.
#include "ann/quantize/codes.cuh"
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) floors(const FloorsParams p) {
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  // A row that is at least this far ties at best, and the earlier hit wins.
  const f64 last = p.earlier[(query + 1) * p.k - 1];
  f64 floor;
  if (p.metric == kDot) {
    f64 square = 0, shift = 0;
    for (u32 column = lane_id(); column < p.dim; column += kWarp) {
      const f64 value = p.queries[query * p.dim + column];
      square += value * value, shift += value * p.centre[column];
    }
    floor = (last - team_sum(shift)) * p.scale / sqrt(team_sum(square)) - p.absolute_error;
  } else {
    const f64 query_square = -2 * f64(__uint_as_float(p.query_biases[query]));
    const f64 distance = sqrt(p.metric == kCosine ? 2 * last : last) * p.scale;
    const f64 code_distance = (distance + 2 * p.relative_error * sqrt(query_square) + p.absolute_error) / (1 - p.relative_error);
    floor = (query_square - code_distance * code_distance) / 2;
  }
  // With too few hits, or a query of no length, there is no floor.
  const f32 rounded = __double2float_rd(floor);
  const u64 key = isfinite(rounded) ? make_key(rank_of_score(rounded), kNoId) : kNoKey;
  for (u32 at = lane_id(); at < p.keep; at += kWarp) p.keys[query * p.keep + at] = at + 1 == p.keep ? key : kNoKey;
}
