// merge_hits: writes the first k of each query's two sorted lists of k hits. Ties go to the earlier list.
// A thread serves one place, and bisects for how many of the hits before it come from the earlier list.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) merge_hits(const MergeHitsParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const u64 place = at % p.k, first = at - place;
  const auto earlier_wins = [&](u64 earlier, u64 later) {
    if (p.later_ids[first + later] == kNoKey) return true;
    return p.earlier_ids[first + earlier] != kNoKey &&
           p.sign * p.earlier_distances[first + earlier] <= p.sign * p.later_distances[first + later];
  };
  u64 low = 0, high = place;
  while (low < high) {
    const u64 middle = (low + high) / 2;
    if (earlier_wins(middle, place - middle - 1)) low = middle + 1;
    else high = middle;
  }
  const bool earlier = earlier_wins(low, place - low);
  p.ids[at] = earlier ? p.earlier_ids[first + low] : p.later_ids[at - low];
  p.distances[at] = earlier ? p.earlier_distances[first + low] : p.later_distances[at - low];
}
