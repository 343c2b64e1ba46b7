// link: gives each node its distinct edges: to the next node, to its first `forward` kept neighbours, back to the
// nodes that rank it best, and then to its other kept neighbours. A warp serves one node, in its own shared memory.
// Its inputs and outputs are those of the `count` nodes from `first` on.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

constexpr u32 kWarps = 4, kMaxDegree = 128;

extern "C" __global__ void __launch_bounds__(kWarps * kWarp) link_edges(const LinkParams p) {
  __shared__ u32 all[kWarps][kMaxDegree];
  u32* edges = all[warp_in_block()];
  const u64 own = warp_in_grid();
  if (own >= p.count) return;
  const u32 node = p.first + u32(own);

  // A lane reads only the edges that it wrote.
  u32 count = 0;
  const auto add = [&](u32 target) {
    bool listed = target == node || target >= p.nodes;
    for (u32 at = lane_id(); at < count; at += kWarp) listed |= edges[at] == target;
    if (__any_sync(kAllLanes, listed)) return;
    if (lane_id() == count % kWarp) edges[count] = target;
    count++;
  };

  const u32* kept = p.kept + own * p.degree;
  add((node + 1) % p.nodes);
  for (u32 rank = 0; rank < p.forward; rank++) add(kept[rank]);
  const u64 begin = own ? p.reverse_ends[own - 1] : 0, end = p.reverse_ends[own];
  for (u64 floor = 0; count < p.degree;) {
    u64 best = kNoKey;
    for (u64 at = begin + lane_id(); at < end; at += kWarp) {
      const u64 key = p.reverse_keys[at];
      if (key >= floor) best = min(best, key);
    }
    best = warp_min(best);
    if (best == kNoKey) break;
    add(key_id(best));
    floor = best + 1;
  }
  for (u32 rank = p.forward; rank < p.degree && count < p.degree; rank++) add(kept[rank]);
  for (u32 at = lane_id(); at < p.degree; at += kWarp) p.edges[own * p.degree + at] = at < count ? edges[at] : kNoId;
}
