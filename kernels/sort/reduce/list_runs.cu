// list_runs: the positions of the set bits of `starts`, and then `len`. Each warp takes the 32 words that it counted in
// mark_runs, and `totals` is the inclusive sum of those counts, so no two write the same offset.
#include "common/scan.cuh"

extern "C" __global__ void list_runs(const ListRunsParams p) {
  const u64 first = warp_in_grid() * kWarp * kWarp;
  if (first >= p.len) return;
  const u32 own = thread_in_grid() * kWarp < p.len ? p.starts[thread_in_grid()] : 0;
  const u32 before = warp_inclusive_sum(u32(__popc(own))) - __popc(own);
  u64* out = p.offsets + (first ? p.totals[warp_in_grid() - 1] : 0);
  for (u32 words = ballot(own); words; words &= words - 1) {
    const u32 word = __ffs(words) - 1, bits = __shfl_sync(kAllLanes, own, word);
    const u32 at = __shfl_sync(kAllLanes, before, word) + lanes_before(bits);
    if (bits >> lane_id() & 1) out[at] = first + word * kWarp + lane_id();
  }
  if (thread_in_grid() == 0) p.offsets[p.runs] = p.len;
}
