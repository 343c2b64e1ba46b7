// scatter_chunks: a stable scatter of each partition by its digit, to the next location. `scatter_blocks` blocks for
// each chunk that there may be. The counts fix where every tile's rows go, so blocks share nothing.
// A tile is put in order in shared memory. Padding has the highest digit and the highest positions, so it ranks last
// and is never stored.
#include "sort/radix/ranking.cuh"
#include "sort/segmented/digit.cuh"

using Key = KEY;
constexpr u32 kThreads = kDigits;
constexpr u32 kWarps = kThreads / kWarp;

struct Storage {
  Ranking<kWarps> ranking;
  u64 row_minus_rank[kDigits];
  u64 partition_totals[kWarps];
  u8 digits[kTile];  // By rank.
};

// Calls `action(rank, row)` for this thread's share of a tile in order.
template <typename Action>
__device__ inline void for_each_rank(const Storage& s, u32 len, Action action) {
#pragma unroll 4
  for (u32 rank = threadIdx.x; rank < len; rank += kThreads) action(rank, s.row_minus_rank[s.digits[rank]] + rank);
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) scatter_chunks(const SegmentedParams p) {
  __shared__ Storage s;
  extern __shared__ uint4 dynamic[];  // A tile of keys, and one of parts.
  Key* keys = reinterpret_cast<Key*>(dynamic);
  const Round round(p, p.round);
  const u32 index = blockIdx.x / p.scatter_blocks, first_done = blockIdx.x % p.scatter_blocks * kTile;
  if (index >= *round.chunk_count) return;
  const Partition partition = round.partitions[round.partition_of_chunk[index]];
  const Chunk chunk(partition, index, p.chunk_rows);
  if (!partition.moves || first_done >= chunk.len) return;
  const Key* keys_in = keys_from<Key>(p, partition.location);
  Key* keys_out = keys_to<Key>(p, location_after(p, partition.location));
  const Values values(p, partition.location, location_after(p, partition.location));

  u64 in_partition, in_earlier_chunks;
  with_digit_counts(p, [&](const auto* counts) {
    in_partition = counts[u64(partition.first_chunk + partition.chunks - 1) * kDigits];
    in_earlier_chunks = index > partition.first_chunk ? counts[u64(index - 1) * kDigits] : 0;
  });
  u64 chunk_row = 0;  // Where the chunk's first row with this thread's digit goes.
  u32 counted = 0;

  const u32 own = warp_in_block() * kWarp * kItems + lane_id();
  for (u32 done = first_done; done < chunk.len; done += p.scatter_blocks * kTile) {
    const u64 own_row = chunk.start + done + own;
    const u32 len = min(chunk.len - done, kTile), own_len = len - min(len, own);
    const u32 own_keys = partition.reads_keys(p) ? own_len : 0;
    Key items[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) items[i] = i * kWarp < own_keys ? (keys_in + own_row)[i * kWarp] : 0;
    if (const u32 i = threadIdx.x * kItems; i < len) values.warm(chunk.start + done + i, min(len - i, kItems));
    if (done && p.tile_counts) counted = chunk.count_before(p, done);
    if (done == first_done) {
      chunk_row = partition.start + block_exclusive_sum(in_partition, s.partition_totals).before + in_earlier_chunks;
    }

    u32 ranks[kItems];  // At first, the digits.
    with_digit<Key>(p, partition.bits, partition.shift(), [&](auto digit_of) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) ranks[i] = i * kWarp < own_len ? digit_of(items[i], own_row + i * kWarp) : kDigits - 1;
    });
    s.ranking.clear();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) s.ranking.count(ranks[i]);
    __syncthreads();
    const u32 total = s.ranking.total();
    s.row_minus_rank[threadIdx.x] = chunk_row + counted - s.ranking.start_ranks(total);
    counted += total;
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      const u32 digit = ranks[i];
      ranks[i] = s.ranking.rank(digit);
      keys[ranks[i]] = items[i];
      s.digits[ranks[i]] = u8(digit);
    }

    if (!values.bytes) {
      __syncthreads();
      for_each_rank(s, len, [&](u32 rank, u64 row) { keys_out[row] = keys[rank]; });
    }
    values.with_part([&](auto part) {
      auto* parts = reinterpret_cast<decltype(part)*>(keys + kTile);
#pragma unroll 1
      for (u32 offset = 0; offset < values.bytes; offset += sizeof(part)) {
        if (offset) __syncthreads();
#pragma unroll
        for (u32 i = 0; i < kItems; ++i) {
          if (i * kWarp < own_len) values.stage_in(parts + ranks[i], own_row + i * kWarp, offset);
        }
        finish_staging();
        __syncthreads();
        for_each_rank(s, len, [&](u32 rank, u64 row) {
          if (offset == 0 && partition.writes_keys(p)) keys_out[row] = keys[rank];
          values.store(row, offset, parts[rank]);
        });
      }
    });
  }
}
