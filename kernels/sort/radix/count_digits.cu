// count_digits: for every pass of a radix sort at once, how many keys have each digit. Needs `state` zeroed.
// Blocks stride over the tiles, and there must be enough of them that each sees fewer than 2^32 keys.
#include "sort/radix/digits.cuh"

using Key = KEY;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kTile = kThreads * kItems;
constexpr u32 kMostPasses = sizeof(Key) * 8 / kDigitBits;

extern "C" __global__ void __launch_bounds__(kThreads) count_digits(const CountDigitsParams p) {
  __shared__ u32 counts[kMostPasses * kDigits];
  const Key* keys = reinterpret_cast<const Key*>(p.keys);

  for (u32 i = threadIdx.x; i < p.passes * kDigits; i += kThreads) counts[i] = 0;
  __syncthreads();

  for (u64 first = u64(blockIdx.x) * kTile + threadIdx.x; first < p.n; first += u64(gridDim.x) * kTile) {
    Key items[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) items[i] = first + i * kThreads < p.n ? keys[first + i * kThreads] : 0;
    for (u32 pass = 0; pass < p.passes; ++pass) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        const u32 digit = digit_of(items[i], pass, p.key_bits, p.flip);
        if (first + i * kThreads < p.n) atomicAdd(&counts[pass * kDigits + digit], 1u);
      }
    }
  }
  __syncthreads();

  for (u32 i = threadIdx.x; i < p.passes * kDigits; i += kThreads) {
    if (counts[i]) atomicAdd(p.state + i / kDigits * kPassWords + i % kDigits, u64(counts[i]));
  }
}
