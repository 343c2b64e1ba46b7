// vote: each row gives its tile's tally of each of its nearest lists a weight that falls with the list's rank.
// Needs `votes` zeroed. The sums are integers, so their order does not matter.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) vote(const VoteParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const u64 tile = at / p.choices / p.tile_rows;
  atomicAdd(p.votes + tile * p.lists + key_id(p.keys[at]), p.weights[at % p.choices]);
}
