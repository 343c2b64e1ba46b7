// top_k_block: the k best of each row, for k up to 1,024. One block reads its row once, a chunk at a time.
// Keys that beat the bound join a pool in shared memory. When the next chunk might not fit, a radix selection cuts
// the pool back to k and tightens the bound, so the work is linear in the row whatever its order.
// Keys are XORed with `flip` on the way in and out, so that the best is always the lowest.
// Determinism: the pool's order depends on timing, but its contents do not, and no two of its items tie.
#include "common/bitonic.cuh"
#include "common/scan.cuh"
#include "sort/top_k/digits.cuh"
#include "sort/top_k/ranked.cuh"

using Key = KEY;
using Item = Ranked<Key>;
constexpr u32 kThreads = kDigits;
constexpr u32 kChunkItems = 4;
constexpr u32 kChunk = kThreads * kChunkItems;
constexpr u32 kPoolItems = 2 * kChunkItems;
constexpr u32 kPool = kThreads * kPoolItems;

// The digit that holds the worst item wanted.
struct Cut {
  u32 digit;
  u32 wanted;  // How many items with this digit are.
  u32 count;
};

struct Pool {
  Key keys[kPool];
  u32 positions[kPool];
  u32 count;
  u32 digit_counts[kDigits];  // Zero between selections.
  u32 warp_totals[kThreads / kWarp];
  Cut cut;

  __device__ Item get(u32 slot) const { return {keys[slot], positions[slot]}; }

  __device__ void set(u32 slot, Item item) {
    keys[slot] = item.key;
    positions[slot] = item.position;
  }

  __device__ u32 add(Item item) {
    const u32 slot = atomicAdd(&count, 1u);
    set(slot, item);
    return slot;
  }
};

// One thread's share of the pool during a selection, with a bit for each item in the masks.
struct Selection {
  Item items[kPoolItems];
  u32 undecided;
  u32 kept;
  Cut cut;

  // Every thread must call this. Decides all items but those whose digit is the cut's.
  template <typename DigitOf>
  __device__ void narrow(Pool& pool, DigitOf digit_of) {
#pragma unroll
    for (u32 i = 0; i < kPoolItems; ++i) {
      if (undecided >> i & 1) atomicAdd(&pool.digit_counts[digit_of(items[i])], 1u);
    }
    __syncthreads();
    const u32 count = pool.digit_counts[threadIdx.x];
    pool.digit_counts[threadIdx.x] = 0;
    const u32 before = block_exclusive_sum(count, pool.warp_totals).before;
    if (before < cut.wanted && cut.wanted <= before + count) pool.cut = {threadIdx.x, cut.wanted - before, count};
    __syncthreads();
    cut = pool.cut;
#pragma unroll
    for (u32 i = 0; i < kPoolItems; ++i) {
      if (digit_of(items[i]) < cut.digit) kept |= undecided & 1u << i;
      if (digit_of(items[i]) != cut.digit) undecided &= ~(1u << i);
    }
  }

  __device__ bool is_done() const { return cut.wanted == cut.count; }
};

// Every thread must call this, after a barrier, on a pool of more than k. It ends with a barrier.
// Leaves the best k, and returns a bound that none of their keys is above.
__device__ inline Key keep_best(Pool& pool, u32 k, u32 row_len) {
  Selection selection = {};
  selection.cut = {0, k, pool.count};
#pragma unroll
  for (u32 i = 0; i < kPoolItems; ++i) {
    const u32 slot = i * kThreads + threadIdx.x;
    if (slot >= selection.cut.count) continue;
    selection.items[i] = pool.get(slot);
    selection.undecided |= 1u << i;
  }

  Key bound = ~Key(0);
#pragma unroll 1
  for (i32 shift = sizeof(Key) * 8 - kDigitBits; shift >= 0 && !selection.is_done(); shift -= kDigitBits) {
    selection.narrow(pool, [=](const Item& item) { return u32(item.key >> shift) % kDigits; });
    bound ^= Key(kDigits - 1 - selection.cut.digit) << shift;
  }
  const i32 top_position_digit = (31 - __clz(row_len - 1)) / kDigitBits * kDigitBits;
#pragma unroll 1
  for (i32 shift = top_position_digit; shift >= 0 && !selection.is_done(); shift -= kDigitBits) {
    selection.narrow(pool, [=](const Item& item) { return (item.position >> shift) % kDigits; });
  }

  // At least one narrowing has run, so its barriers lie between the reads above and these writes.
  if (threadIdx.x == 0) pool.count = 0;
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kPoolItems; ++i) {
    if ((selection.kept | selection.undecided) >> i & 1) pool.add(selection.items[i]);
  }
  __syncthreads();
  return bound;
}

__device__ inline void load_chunk(Key (&chunk)[kChunkItems], const Key* keys, u64 first, u32 row_len) {
#pragma unroll
  for (u32 i = 0; i < kChunkItems; ++i) {
    const u64 position = first + i * kThreads + threadIdx.x;
    chunk[i] = position < row_len ? keys[position] : 0;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) top_k_block(const TopKParams p) {
  __shared__ Pool pool;
  const u64 row = blockIdx.x;
  const Key* keys = reinterpret_cast<const Key*>(p.keys) + row * p.row_len;

  Key chunk[kChunkItems];
  load_chunk(chunk, keys, 0, p.row_len);
  pool.digit_counts[threadIdx.x] = 0;
  if (threadIdx.x == 0) pool.count = 0;
  __syncthreads();

  // A key equal to the bound comes later in the row than the k that set it, and so loses to them all.
  Key bound = 0;
  bool is_bounded = false;
  for (u64 first = 0; first < p.row_len; first += kChunk) {
    Key next[kChunkItems];
    load_chunk(next, keys, first + kChunk, p.row_len);
    const bool is_last = first + kChunk >= p.row_len;
    bool is_crowded = false;
#pragma unroll
    for (u32 i = 0; i < kChunkItems; ++i) {
      const u64 position = first + i * kThreads + threadIdx.x;
      const Key key = Key(chunk[i] ^ p.flip);
      if (position < p.row_len && (!is_bounded || key < bound)) {
        is_crowded |= pool.add({key, u32(position)}) >= kPool - kChunk;
      }
      chunk[i] = next[i];
    }
    // Only after the last chunk may `count` be read here: before it, a faster warp could be adding again.
    if (__syncthreads_or(is_crowded) || (is_last && pool.count > p.k)) {
      bound = keep_best(pool, p.k, p.row_len);
      is_bounded = true;
    }
  }

  block_sort(pool, p.k);
  for (u32 rank = threadIdx.x; rank < p.k; rank += kThreads) {
    reinterpret_cast<Key*>(p.keys_out)[row * p.k + rank] = Key(pool.keys[rank] ^ p.flip);
    if (p.positions_out) p.positions_out[row * p.k + rank] = pool.positions[rank];
  }
}
