// rerank_fetched: as rerank, for candidates whose rows have been gathered. A team of lanes serves one row.
// Each row has an id, and a place among the `depth` keys of each query, at which it writes its key.
#include "ann/distance/distance.cuh"
#include "ann/distance/keys.cuh"

extern "C" __global__ void __launch_bounds__(128) rerank_fetched(const RerankFetchedParams p) {
  const u64 at = thread_in_grid() / kDistanceTeam;
  const bool present = at < p.count;
  const u64 row = present ? at : 0, place = p.places[row];
  f32 distance = 0;
  with_elements(p.kind, p.values, [&](auto* values) {
    distance = true_distance(p.metric, values + row * p.dim, p.queries + place / p.depth * p.dim, present ? p.dim : 0);
  });
  if (present && lane_id() % kDistanceTeam == 0) p.out[place] = make_key(rank_of(distance), p.ids[row]);
}
