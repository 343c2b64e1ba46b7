// rerank: gives each candidate the key of its true distance and its row. A team of lanes serves one candidate.
// With no `candidates`, each query's are the first `depth` positions. Rows from `first_later` on are those of `later_values`.
#include "ann/distance/distance.cuh"
#include "ann/distance/keys.cuh"

extern "C" __global__ void __launch_bounds__(128) rerank(const RerankParams p) {
  const u64 at = thread_in_grid() / kDistanceTeam;
  const u32 candidate = at >= p.count ? kNoId : p.candidates ? key_id(p.candidates[at]) : u32(at % p.depth);
  const bool present = candidate != kNoId;
  const u64 row = present ? selected(p.ids, candidate) : 0;
  const f32* query = p.queries + (present ? at / p.depth * p.dim : 0);
  f32 distance = 0;
  const bool is_later = row >= p.first_later;
  with_elements(p.kind, is_later ? p.later_values : p.values, [&](auto* values) {
    distance = true_distance(METRIC, values + (is_later ? row - p.first_later : row) * p.dim, query, present ? p.dim : 0);
  });
  if (at < p.count && lane_id() % kDistanceTeam == 0) p.out[at] = present ? make_key(rank_of(distance), u32(row)) : kNoKey;
}
