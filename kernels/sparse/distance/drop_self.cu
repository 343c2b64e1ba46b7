// drop_self: from each query's k + 1 nearest rows, the k that are not the query, or else the first k.
// A warp for each query. Lanes exchange values only by votes.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void drop_self(const DropSelfParams p) {
  const u64 line = warp_in_grid();
  if (line >= p.batch) return;
  const u64 from = line * (p.k + 1), to = line * p.k;
  const Indices ids = {p.ids, p.wide_ids}, distances = {p.distances, p.wide_distances};
  bool passed = false;
  for (u64 rank = lane_id(); rank - lane_id() < p.k; rank += kWarp) {
    const bool is_self = rank < p.k && ids[from + rank] == p.first_query + line;
    const u32 found = ballot(is_self);
    const u64 source = from + rank + (lanes_before(found) || is_self || passed);
    passed |= found != 0;
    if (rank >= p.k) continue;
    p.ids_out[to + rank] = u32(ids[source]);
    IndicesOut{p.distances_out, p.wide_distances}.set(to + rank, distances[source]);
  }
}
