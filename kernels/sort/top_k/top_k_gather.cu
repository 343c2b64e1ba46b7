// top_k_gather: the first k keys of each row by `order`, which holds each row's indices, best first.
// One thread for each result.
#include "common/warp.cuh"

using Key = KEY;

extern "C" __global__ void top_k_gather(const TopKGatherParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.rows * p.k) return;
  const u64 row_start = i / p.k * p.row_len;
  const u64 index = p.order[row_start + i % p.k];
  reinterpret_cast<Key*>(p.keys_out)[i] = reinterpret_cast<const Key*>(p.keys)[index];
  if (p.positions_out) p.positions_out[i] = u32(index - row_start);
}
