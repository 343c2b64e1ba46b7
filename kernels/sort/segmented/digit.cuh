// The digit by which a partition is split.
#pragma once
#include "sort/columns/bitmap.cuh"
#include "sort/columns/order.cuh"
#include "sort/segmented/work.cuh"

// Calls `action` with a function from a key and its row to the digit. The choice is made here, outside the rows' loop.
template <typename Key, typename Action>
__device__ inline void with_digit(const SegmentedParams& p, u32 bits, u32 shift, Action action) {
  const KeyOrder<Key> order(p.order);
  const u32 mask = bits ? kDigits - 1 : 0;
  if (bits > 8 * sizeof(Key)) {
    action([&](Key, u64 row) { return u32(bit_at(p.validity, p.first_bit, row) == bool(p.nulls_first)); });
  } else if (order.only_flips()) {
    action([&](Key key, u64) { return u32(Key(key ^ order.flip) >> shift) & mask; });
  } else {
    action([&](Key key, u64) { return u32(order.rank(key) >> shift) & mask; });
  }
}
