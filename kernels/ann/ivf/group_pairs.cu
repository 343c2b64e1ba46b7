// group_pairs: writes each (query, list) pair at its turn among those of its list, whose counter has where they start.
// A warp serves one query.
#include "ann/distance/lists/schedule.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) group_pairs(const GroupPairsParams p) {
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  const u32 pairs = reinterpret_cast<const QueryStrips*>(p.query_strips)[query].pairs;
#pragma unroll 2
  for (u32 at = lane_id(); at < pairs; at += kWarp) {
    const uint2 turn = reinterpret_cast<const uint2*>(p.turns)[query * p.most_pairs + at];
    const u32 start = *counter(p.counters, kListCounters + (p.sources[turn.x] >> 16));
    reinterpret_cast<Pair*>(p.pairs)[start + turn.y] = {u32(query), turn.x};
  }
}
