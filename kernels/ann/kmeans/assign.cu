// assign: turns each code's nearest centre into a group key. Within a list, central rows come first.
#include "ann/quantize/codes.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) assign(const AssignParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const u64 key = p.keys[at];
  const f32 distance = p.encoding == kSq8 ? -f32(i64(score_of<i32>(key_rank(key))) + i32(p.biases[at]))
                                            : -(score_of<f32>(key_rank(key)) + __uint_as_float(p.biases[at]));
  const u32 order = distance > 0 ? __float_as_uint(distance) >> 15 : 0;
  p.keys[at] = group_key(key_id(key), order, p.ids ? p.ids[at] : u32(at));
}
