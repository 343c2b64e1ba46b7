// draw: keeps the lesser of each code's two keys in `best`, and replaces the other by a lot for priority sampling:
// a random number over the code's separation. The least lots are a sample in proportion to squared distance.
#include "ann/kmeans/separation.cuh"
#include "common/mix.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) draw(const DrawParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const u64 best = min(p.best[at], p.keys[at]);
  const f32 weight = separation(p.encoding, best, p.biases[at]), random = f32(mix(p.seed + at) >> 1);
  p.best[at] = best;
  p.keys[at] = make_key(weight > 0 ? rank_of(random * 0x1p-63f / weight) : ~0u, u32(at));
}
