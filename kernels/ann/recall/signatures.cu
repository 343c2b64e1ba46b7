// signatures: copies the ranks of the first and last keys of a sample of a batch's queries, a thread for each pick.
// `keys` are those of `count` queries from `first` on; a pick among the others is left to another launch.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(128) signatures(const SignaturesParams p) {
  const u64 pick = thread_in_grid();
  if (pick >= p.picks) return;
  const u64 begin = pick * p.queries / p.picks, end = (pick + 1) * p.queries / p.picks;
  // A query before `first` wraps around.
  const u64 place = begin + (pick * 2654435761ull >> 13) % (end - begin) - p.first;
  if (place >= p.count) return;
  p.ranks[2 * pick] = key_rank(p.keys[place * p.width]);
  p.ranks[2 * pick + 1] = key_rank(p.keys[(place + 1) * p.width - 1]);
}
