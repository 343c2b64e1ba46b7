// digit_histogram: for every pass of a radix sort at once, how many keys have each digit. Needs `counts` zeroed.
// Blocks stride over the tiles, and there must be enough of them that each sees fewer than 2^32 keys.
// A block keeps `copies` counters for each digit, a power of two up to 32, so that lanes seldom share a bank.
#include "common/warp.cuh"
#include "sort/radix/digits.cuh"

using Key = KEY;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kTile = kThreads * kItems;

// Counts every digit of a rank, and leaves it to the sum to drop the bits past `key_bits`.
__device__ inline void count(u32* own_copy, u32 copies, u32 passes, const Key (&ranks)[kItems], u32 items) {
#pragma unroll
  for (u32 pass = 0; pass < sizeof(Key); ++pass) {
    if (pass == passes) break;
    u32* counters = own_copy + pass * kDigits * copies;
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      if (i < items) atomicAdd(counters + u8(ranks[i] >> pass * kDigitBits) * copies, 1u);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) digit_histogram(const DigitHistogramParams p) {
  extern __shared__ u32 counters[];
  const KeyOrder<Key> order(p.order);
  const u32 passes = passes_for(p.key_bits);
  for (u32 i = threadIdx.x; i < passes * kDigits * p.copies; i += kThreads) counters[i] = 0;
  __syncthreads();

  u32* own_copy = counters + (threadIdx.x & (p.copies - 1));
  for (u64 first = u64(blockIdx.x) * kTile + threadIdx.x; first < p.len; first += u64(gridDim.x) * kTile) {
    const Key* keys = reinterpret_cast<const Key*>(p.keys) + first;
    const u32 items = u32(min((p.len - first + kThreads - 1) / kThreads, u64(kItems)));
    Key ranks[kItems];
    if (items == kItems && order.only_flips()) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) ranks[i] = keys[i * kThreads] ^ order.flip;
      count(own_copy, p.copies, passes, ranks, kItems);
    } else {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) ranks[i] = order.rank(i < items ? keys[i * kThreads] : Key(0));
      count(own_copy, p.copies, passes, ranks, items);
    }
  }
  __syncthreads();

  for (u32 i = threadIdx.x; i < passes * kDigits; i += kThreads) {
    u32 sum = 0;
    for (u32 copy = 0; copy < p.copies; ++copy) sum += counters[i * p.copies + ((i + copy) & (p.copies - 1))];
    const u32 pass = i / kDigits, digit = i & Digit<Key>(order, pass, p.key_bits).mask;
    if (sum && p.count_width == 8) atomicAdd(p.counts + pass * kDigits + digit, u64(sum));
    if (sum && p.count_width == 4) atomicAdd(reinterpret_cast<u32*>(p.counts) + pass * kDigits + digit, sum);
  }
}
