// gather_keys: out[i] = keys[order[i]], or 0 if that row is null. With null `keys`, a byte that is 1 if it is not.
// With `starts_order`, it first sets order[i] = i. A thread writes only its own elements.
#include "sort/columns/bitmap.cuh"
#include "sort/radix/values.cuh"

extern "C" __global__ void gather_keys(const GatherKeysParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.len) return;
  if (p.starts_order) store_value(p.order, p.position_width, i, i);
  const u64 row = p.starts_order ? i : load_value(p.order, p.position_width, i);
  const u64 key = p.keys ? load_value(p.keys, p.key_width, row) : 1;
  store_value(p.out, p.key_width, i, bit_at(p.validity, p.first_bit, row) ? key : 0);
}
