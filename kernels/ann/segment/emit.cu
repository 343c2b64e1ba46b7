// emit: turns each query's sorted keys into k ids and distances, a thread for each hit.
// With `next_duplicate`, a key stands for all duplicates of its row that are in `mask`, and a warp serves each query.
// Rows from `first_later` on are those of a later segment, and have no duplicates.
#include "ann/distance/keys.cuh"
#include "ann/graph/search/mask.cuh"
#include "common/warp.cuh"

__device__ inline u64 id_of(const EmitParams& p, u32 row) {
  if (row < p.first_later) return p.row_ids ? p.row_ids[row] : p.first_id + row;
  return p.later_ids ? p.later_ids[row - p.first_later] : p.first_later_id + (row - p.first_later);
}

__device__ inline u32 next_duplicate(const EmitParams& p, u64 key) { return key_id(key) < p.first_later ? p.next_duplicate[key_id(key)] : kNoId; }
__device__ inline bool is_allowed(const EmitParams& p, u64 key) { return key_id(key) >= p.first_later || in_mask(p.mask, key_id(key)); }

__device__ inline void write_hit(const EmitParams& p, u64 at, u64 key) {
  p.ids[at] = key == kNoKey ? kNoKey : id_of(p, key_id(key));
  p.distances[at] = p.sign * (key == kNoKey ? __uint_as_float(0x7f800000) : distance_of(key_rank(key))) + 0.0f;
}

// Merges the duplicates into the keys, in place.
__device__ inline void write_with_copies(const EmitParams& p, u64 query, u64* keys) {
  for (u64 hit = 0, head = 0; hit < p.k;) {
    const u64 key = head < p.width ? keys[head] : kNoKey;
    if (is_allowed(p, key)) write_hit(p, query * p.k + hit++, key);
    const u32 duplicate = next_duplicate(p, key);
    if (duplicate == kNoId) {
      head++;
      continue;
    }
    const u64 successor = make_key(key_rank(key), duplicate);
    u64 place = head;
    for (; place + 1 < p.width && keys[place + 1] < successor; place++) keys[place] = keys[place + 1];
    keys[place] = successor;
  }
}

extern "C" __global__ void __launch_bounds__(256) emit(const EmitParams p) {
  const auto key_at = [&](u64 query, u64 hit) { return hit < p.width ? p.keys[query * p.width + hit] : kNoKey; };
  if (!p.next_duplicate) {
    const u64 at = thread_in_grid();
    if (at < p.query_count * p.k) write_hit(p, at, key_at(at / p.k, at % p.k));
    return;
  }
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  // Most queries' hits have no duplicates, which all lanes can look up at once.
  bool plain = true;
  for (u64 hit = lane_id(); hit < p.k; hit += kWarp) {
    const u64 key = key_at(query, hit);
    plain &= next_duplicate(p, key) == kNoId && is_allowed(p, key);
    write_hit(p, query * p.k + hit, key);
  }
  __syncwarp();
  if (!__all_sync(kAllLanes, plain) && lane_id() == 0) write_with_copies(p, query, p.keys + query * p.width);
}
