// check_edges: finds the first node with an edge that is repeated, or is neither a node nor `kNoId`.
// Needs `finding` zeroed; it holds a maximum, so the node is stored inverted. A warp serves one node.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) check_edges(const CheckEdgesParams p) {
  const u64 node = warp_in_grid();
  if (node >= p.nodes) return;
  const u32* edges = p.edges + node * p.degree;
  for (u32 at = lane_id(); at < p.degree; at += kWarp) {
    const u32 target = edges[at];
    bool bad = target >= p.nodes;
    for (u32 earlier = 0; earlier < at; earlier++) bad |= edges[earlier] == target;
    if (bad && target != kNoId) atomicMax(p.finding, ~node);
  }
}
