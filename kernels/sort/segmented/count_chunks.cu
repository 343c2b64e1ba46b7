// count_chunks: how many rows of each chunk have each digit, and the bits in which each partition's ranks differ.
// One block for each chunk that there may be. Blocks share only `differing`, and only by atomics.
#include "sort/segmented/digit.cuh"

using Key = KEY;

extern "C" __global__ void __launch_bounds__(kDigits, 4) count_chunks(const SegmentedParams p) {
  __shared__ u32 counts[kDigits];
  const Round round(p, p.round);
  if (blockIdx.x >= *round.chunk_count) return;
  Partition& partition = round.partitions[round.partition_of_chunk[blockIdx.x]];
  const Chunk chunk(partition, blockIdx.x, p.chunk_rows);
  const KeyOrder<Key> order(p.order);
  const Key* keys = keys_from<Key>(p, partition.location);
  counts[threadIdx.x] = 0;
  __syncthreads();

  const bool reads_keys = partition.reads_keys(p);
  const Key first_key = reads_keys ? keys[partition.start] : 0;
  Key any = 0, all = Key(~Key(0));
  for (u32 done = 0; done < chunk.len; done += kTile) {
    const u64 own_row = chunk.start + done + threadIdx.x;
    const u32 own_len = chunk.len - min(chunk.len, done + threadIdx.x), own_keys = reads_keys ? own_len : 0;
    Key items[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) items[i] = i * kDigits < own_keys ? (keys + own_row)[i * kDigits] : first_key;
    if (done && p.tile_counts) {
      __syncthreads();
      chunk.count_before(p, done) = counts[threadIdx.x];
      __syncthreads();
    }
    with_digit<Key>(p, partition.bits, partition.shift(), [&](auto digit_of) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        const Key rank = order.rank(items[i]);
        any |= rank, all &= rank;
        if (i * kDigits < own_len) atomicAdd(&counts[digit_of(items[i], own_row + i * kDigits)], 1u);
      }
    });
  }
  const Key first_rank = order.rank(first_key);
  const u64 differing = Key((any & ~first_rank) | (~all & first_rank));
  const u32 high = as_high_half(__reduce_or_sync(kAllLanes, u32(differing >> 32)));
  const u64 in_warp = u64(high) << 32 | __reduce_or_sync(kAllLanes, u32(differing));
  if (lane_id() == 0 && (in_warp & ~load_relaxed(&partition.differing))) atomicOr(&partition.differing, in_warp);
  __syncthreads();
  with_digit_counts(p, [&](auto* all_counts) { all_counts[u64(blockIdx.x) * kDigits] = counts[threadIdx.x]; });
}
