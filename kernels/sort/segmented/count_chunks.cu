// count_chunks: how many rows of each chunk have each digit, and the bits in which each run's ranks differ.
// One block for each chunk that there may be. Blocks share only `differing`, and only by atomics.
#include "sort/segmented/digit.cuh"

using Key = KEY;
constexpr u32 kItems = 16;

extern "C" __global__ void __launch_bounds__(kDigits) count_chunks(const SegmentedParams p) {
  __shared__ u32 counts[kDigits];
  const Round round(p, p.round);
  if (blockIdx.x >= *round.chunk_count) return;
  Run& run = round.runs[round.run_of_chunk[blockIdx.x]];
  const Chunk chunk(run, p.chunk_rows);
  const KeyOrder<Key> order(p.order);
  const Key* keys = keys_from<Key>(p, run.place);
  counts[threadIdx.x] = run.bits == 0 && threadIdx.x == 0 ? chunk.len : 0;
  __syncthreads();

  if (run.bits) {
    const Key first_key = keys[run.start];
    Key any = 0, all = Key(~Key(0));
    with_digit<Key>(p, run.bits, run.shift(), [&](auto digit_of) {
      for (u32 first = threadIdx.x; first < chunk.len; first += kItems * kDigits) {
        const Key* own = keys + chunk.start + first;
        Key items[kItems];
#pragma unroll
        for (u32 i = 0; i < kItems; ++i) items[i] = first + i * kDigits < chunk.len ? own[i * kDigits] : first_key;
#pragma unroll
        for (u32 i = 0; i < kItems; ++i) {
          const Key rank = order.rank(items[i]);
          any |= rank, all &= rank;
          const u32 index = first + i * kDigits;
          if (index < chunk.len) atomicAdd(&counts[digit_of(items[i], chunk.start + index)], 1u);
        }
      }
    });
    const Key first_rank = order.rank(first_key);
    const u64 differing = Key((any & ~first_rank) | (~all & first_rank));
    const u64 in_warp =
        u64(__reduce_or_sync(kAllLanes, u32(differing >> 32))) << 32 | __reduce_or_sync(kAllLanes, u32(differing));
    if (lane_id() == 0 && (in_warp & ~load_relaxed(&run.differing))) atomicOr(&run.differing, in_warp);
  }
  __syncthreads();
  p.digit_counts[u64(blockIdx.x) * kDigits + threadIdx.x] = counts[threadIdx.x];
}
