// rerank: gives each candidate the key of its true distance and its row. Eight lanes serve one candidate.
// Sums are in f64, in a fixed order, so a distance is the true one rounded to f32, whatever path found the row.
#include "ann/keys.cuh"
#include "ann/rows.cuh"
#include "common/warp.cuh"

constexpr u32 kTeam = 8;

template <u32 kMetric, typename T>
__device__ inline f32 true_distance(const T* row, const f32* query, u32 dim) {
  f64 sum = 0, row_square = 0, query_square = 0;
#pragma unroll 4
  for (u32 column = lane_id() % kTeam * 4; column < dim; column += 4 * kTeam) {
    const Quad<f32> xs = load_quad(row, dim, column), qs = load_quad(query, dim, column);
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      const f64 x = xs.at[i], q = qs.at[i];
      sum += kMetric == kL2 ? (x - q) * (x - q) : x * q;
      if (kMetric == kCosine) row_square += x * x, query_square += q * q;
    }
  }
  sum = team_sum<kTeam>(sum);
  if (kMetric != kCosine) return f32(kMetric == kL2 ? sum : -sum);
  const f64 lengths = sqrt(team_sum<kTeam>(row_square) * team_sum<kTeam>(query_square));
  return lengths > 0 ? f32(fmax(1 - sum / lengths, 0.0)) : 1.0f;
}

extern "C" __global__ void __launch_bounds__(128) rerank(const RerankParams p) {
  const u64 at = thread_in_grid() / kTeam;
  const u32 candidate = at < p.count ? key_id(p.candidates[at]) : kNoId;
  const bool present = candidate != kNoId;
  const u64 row = present ? selected(p.ids, candidate) : 0;
  const f32* query = p.queries + (present ? at / p.depth * p.dim : 0);
  f32 distance = 0;
  with_elements(p.kind, p.values, [&](auto* values) {
    distance = true_distance<METRIC>(values + row * p.dim, query, present ? p.dim : 0);
  });
  if (at < p.count && lane_id() % kTeam == 0) p.out[at] = present ? make_key(rank_of(distance), u32(row)) : kNoKey;
}
