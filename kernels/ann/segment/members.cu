// members: lists the rows of a mask in order. `starts` has the number of members before each word. A warp serves one word.
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) members(const MembersParams p) {
  const u64 word = warp_in_grid();
  if (word >= p.words) return;
  const u32 bits = p.mask[word];
  if (bits >> lane_id() & 1) p.out[p.starts[word] + lanes_before(bits)] = u32(thread_in_grid());
}
