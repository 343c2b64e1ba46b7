// True distances. Sums are in f64, in a fixed order, so a distance is the true one rounded to f32, whatever path found the row.
#pragma once
#include "ann/rows.cuh"
#include "common/warp.cuh"

constexpr u32 kDistanceTeam = 8;

// Whole warp, of which each team serves one row. Less is nearer, so a dot product is negated.
template <u32 kMetric, typename T>
__device__ inline f32 true_distance(const T* row, const f32* query, u32 dim) {
  f64 sum = 0, row_square = 0, query_square = 0;
#pragma unroll 4
  for (u32 column = lane_id() % kDistanceTeam * 4; column < dim; column += 4 * kDistanceTeam) {
    const Quad<f32> xs = load_quad(row, dim, column), qs = load_quad(query, dim, column);
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
      const f64 x = xs.at[i], q = qs.at[i];
      sum += kMetric == kL2 ? (x - q) * (x - q) : x * q;
      if (kMetric == kCosine) row_square += x * x, query_square += q * q;
    }
  }
  sum = team_sum<kDistanceTeam>(sum);
  if (kMetric != kCosine) return f32(kMetric == kL2 ? sum : -sum);
  const f64 lengths = sqrt(team_sum<kDistanceTeam>(row_square) * team_sum<kDistanceTeam>(query_square));
  return lengths > 0 ? f32(fmax(1 - sum / lengths, 0.0)) : 1.0f;
}
