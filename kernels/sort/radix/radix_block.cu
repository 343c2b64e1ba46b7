// radix_block: a whole radix sort in one block, of at most `THREADS * ITEMS` rows.
// Null `keys` stand for a sort in place, null `values` beside keys for each row's position, and a null output for one
//   that is not wanted. Keys move between registers and shared memory with their positions, which then fetch the values.
// Ordering: a barrier parts the reads of each array from the writes to it.
// Padding has the highest digit in every pass and starts last, so it stays last.
#include "sort/radix/ranking.cuh"
#include "sort/radix/values.cuh"

using Key = KEY;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kWarps = kThreads / kWarp;

struct Storage {
  Ranking<kWarps> ranking;
  Key keys[kThreads * kItems];
  u16 positions[kThreads * kItems];
  Key varying_in_warp[kWarps];
};
static_assert(sizeof(Storage) <= SHARED_KIB * 1024, "the launch gives too little shared memory");

// Every thread must call this. The OR of all their bits.
__device__ inline Key block_or(Storage& s, Key bits) {
  const auto warp_or = [](u64 bits) {
    const u64 high = sizeof(Key) == 8 ? __reduce_or_sync(kAllLanes, u32(bits >> 32)) : 0;
    return Key(high << 32 | __reduce_or_sync(kAllLanes, u32(bits)));
  };
  bits = warp_or(bits);
  if (lane_id() == 0) s.varying_in_warp[warp_in_block()] = bits;
  __syncthreads();
  return warp_or(s.varying_in_warp[lane_id() % kWarps]);
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) radix_block(const RadixBlockParams p) {
  extern __shared__ uint4 shared[];
  Storage& s = *reinterpret_cast<Storage*>(shared);
  const KeyOrder<Key> order(p.order);
  const u32 items = (p.len + kThreads - 1) / kThreads;
  const u32 own = warp_in_block() * kWarp * items + lane_id();
  const u32 own_rows = own < p.len ? min((p.len - own + kWarp - 1) / kWarp, items) : 0;
  const auto for_each_item = [&](auto body) {
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      if (i == items) break;
      body(i, own + i * kWarp);
    }
  };

  // The ranks are sorted, and their positions fetch the keys as well, unless a rank gives its key back.
  const Key* keys_in = reinterpret_cast<const Key*>(p.keys ? p.keys : p.keys_out);
  const bool needs_positions = p.values_out || !order.only_flips();
  const Key first = keys_in[0];
  Key ranks[kItems], varying = 0;
  u32 positions[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) ranks[i] = i < own_rows ? keys_in[own + i * kWarp] : first;
  for_each_item([&](u32 i, u32 row) {
    const Key rank = order.rank(ranks[i]);
    varying |= rank ^ order.rank(first);
    ranks[i] = i < own_rows ? rank : KeyOrder<Key>::kAll;
    positions[i] = row;
  });
  varying = block_or(s, varying);

  for (u32 pass = 0; pass < passes_for(p.key_bits); ++pass) {
    const Digit<Key> cut(order, pass, p.key_bits);
    const auto digit = [&](Key rank) { return u32(rank >> cut.shift) & cut.mask; };
    if (digit(varying) == 0) continue;
    s.ranking.clear();
    for_each_item([&](u32 i, u32) { s.ranking.count(digit(ranks[i])); });
    __syncthreads();
    s.ranking.start_ranks(s.ranking.total());
    __syncthreads();
    for_each_item([&](u32 i, u32) {
      const u32 to = s.ranking.rank(digit(ranks[i]));
      s.keys[to] = ranks[i];
      if (needs_positions) s.positions[to] = u16(positions[i]);
    });
    __syncthreads();
    for_each_item([&](u32 i, u32 row) {
      ranks[i] = s.keys[row];
      if (needs_positions) positions[i] = s.positions[row];
    });
  }

  const auto write = [&](auto* out, auto value_of) {
    decltype(value_of(0)) values[kItems];
    for_each_item([&](u32 i, u32) { values[i] = i < own_rows ? value_of(i) : 0; });
    __syncthreads();
    for_each_item([&](u32 i, u32 row) {
      if (i < own_rows) out[row] = values[i];
    });
  };
  if (p.keys_out) {
    const auto key = [&](u32 i) { return order.only_flips() ? Key(ranks[i] ^ order.flip) : keys_in[positions[i]]; };
    write(reinterpret_cast<Key*>(p.keys_out), key);
  }
  if (!p.values_out) return;
  with_width(p.value_width, [&](auto zero) {
    using Value = decltype(zero);
    const Value* values = reinterpret_cast<const Value*>(p.keys ? p.values : p.values_out);
    write(reinterpret_cast<Value*>(p.values_out), [&](u32 i) { return values ? values[positions[i]] : Value(positions[i]); });
  });
}
