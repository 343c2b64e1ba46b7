// link: gives each node its distinct edges: to the next node, to its first `forward` kept neighbours, back to the
// nodes that rank it best, and then to its other kept neighbours. A warp serves one node, in its own shared memory.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

constexpr u32 kWarps = 4, kMaxDegree = 128;

extern "C" __global__ void __launch_bounds__(kWarps * kWarp) link_edges(const LinkParams p) {
  __shared__ u32 all[kWarps][kMaxDegree];
  u32* edges = all[warp_in_block()];
  const u64 node = warp_in_grid();
  if (node >= p.nodes) return;

  // A lane reads only the edges that it wrote.
  u32 count = 0;
  const auto add = [&](u32 target) {
    bool listed = target == node || target >= p.nodes;
    for (u32 at = lane_id(); at < count; at += kWarp) listed |= edges[at] == target;
    if (__any_sync(kAllLanes, listed)) return;
    if (lane_id() == count % kWarp) edges[count] = target;
    count++;
  };

  const u32* kept = p.kept + node * p.degree;
  add(u32(node + 1) % p.nodes);
  for (u32 rank = 0; rank < p.forward; rank++) add(kept[rank]);
  const u32 begin = p.reverse_offsets[node], end = p.reverse_offsets[node + 1];
  for (u64 floor = 0; count < p.degree;) {
    u64 best = kNoKey;
    for (u64 at = u64(begin) + lane_id(); at < end; at += kWarp) {
      const u64 key = make_key(p.reverse_ranks[at], p.reverse_sources[at]);
      if (key >= floor) best = min(best, key);
    }
    best = warp_min(best);
    if (best == kNoKey) break;
    add(key_id(best));
    floor = best + 1;
  }
  for (u32 rank = p.forward; rank < p.degree && count < p.degree; rank++) add(kept[rank]);
  for (u32 at = lane_id(); at < p.degree; at += kWarp) p.edges[node * p.degree + at] = at < count ? edges[at] : kNoId;
}
