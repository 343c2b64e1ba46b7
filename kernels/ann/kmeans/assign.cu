// assign: turns each code's nearest centre into a group key, whose order takes `order_bits`. Central rows come first.
#include "ann/kmeans/separation.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) assign(const AssignParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const u64 key = p.keys[at];
  const f32 distance = separation(p.encoding, key, p.biases[at]);
  const u32 order = distance > 0 ? __float_as_uint(distance) >> (31 - p.order_bits) : 0;
  const u32 group = p.names ? p.names[key_id(key)] : key_id(key);
  p.keys[at] = make_key(group << p.order_bits | order, p.ids ? p.ids[at] : u32(at));
  if (p.separations) p.separations[at] = fmaxf(distance, 0.0f);
}
