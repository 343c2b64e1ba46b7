// emit: turns each query's sorted keys into k ids and distances, a thread for each hit.
// With `next_copy`, a key stands for all copies of its row that are in `mask`, and one thread for each query merges them
// in, in place.
#include "ann/keys.cuh"
#include "ann/mask.cuh"
#include "common/warp.cuh"

__device__ inline void write_hit(const EmitParams& p, u64 at, u64 key) {
  p.ids[at] = key == kNoKey ? kNoKey : p.row_ids ? p.row_ids[key_id(key)] : p.first_id + key_id(key);
  p.distances[at] = p.sign * (key == kNoKey ? __uint_as_float(0x7f800000) : distance_of(key_rank(key))) + 0.0f;
}

extern "C" __global__ void __launch_bounds__(64) emit(const EmitParams p) {
  const u64 at = thread_in_grid();
  if (!p.next_copy) {
    if (at < p.query_count * p.k) write_hit(p, at, at % p.k < p.width ? p.keys[at / p.k * p.width + at % p.k] : kNoKey);
    return;
  }
  if (at >= p.query_count) return;
  u64* keys = p.keys + at * p.width;
  for (u64 hit = 0, head = 0; hit < p.k;) {
    const u64 key = head < p.width ? keys[head] : kNoKey;
    if (key == kNoKey || in_mask(p.mask, key_id(key))) write_hit(p, at * p.k + hit++, key);
    const u32 copy = key == kNoKey ? kNoId : p.next_copy[key_id(key)];
    if (copy == kNoId) {
      head++;
      continue;
    }
    const u64 successor = make_key(key_rank(key), copy);
    u64 place = head;
    for (; place + 1 < p.width && keys[place + 1] < successor; place++) keys[place] = keys[place + 1];
    keys[place] = successor;
  }
}
