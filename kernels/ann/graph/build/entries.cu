// entries: a node is an entry of its list unless `enough` of its nearest neighbours come before it in that list.
// Entries go to their list's group, and all other nodes to one group after the lists. It serves the nodes `first..end`.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(128) entries(const EntriesParams p) {
  const u32 list = blockIdx.x, begin = p.offsets[list], end = min(p.offsets[list + 1], p.end);
  for (u32 node = max(begin, p.first) + warp_in_block(); node < end; node += blockDim.x / kWarp) {
    u32 earlier = 0;
    for (u32 rank = lane_id(); rank < p.considered; rank += kWarp) {
      const u32 neighbour = p.neighbours[u64(node - p.first) * p.width + rank];
      earlier += neighbour >= begin && neighbour < node;
    }
    earlier = __reduce_add_sync(kAllLanes, earlier);
    if (lane_id() == 0) p.keys[node - p.first] = group_key(earlier < p.enough ? list : gridDim.x, 0, node);
  }
}
