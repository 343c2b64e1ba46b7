// split_keys: writes the id of each key and, for sorted group keys, where each group starts.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) split_keys(const SplitKeysParams p) {
  const u64 at = thread_in_grid();
  if (at < p.count) p.members[at] = key_id(p.keys[at]);
  if (at >= p.offset_count) return;
  u64 low = 0, high = p.count;
  while (low < high) {
    const u64 middle = (low + high) / 2;
    if (p.keys[middle] >> p.group_shift < at) low = middle + 1;
    else high = middle;
  }
  p.offsets[at] = u32(low);
}
