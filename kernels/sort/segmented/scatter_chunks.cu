// scatter_chunks: a stable scatter of each run by its digit, to the next place. One block for each chunk that there may
// be. plan_runs has fixed where every chunk's rows go, so blocks share nothing.
// A tile is staged as it comes, ranked, and read back through `sources`. Padding has the highest digit and the highest
// positions, so it ranks last and is never stored.
#include "common/scan.cuh"
#include "sort/segmented/digit.cuh"

using Key = KEY;
constexpr u32 kThreads = 256;
constexpr u32 kItems = 16;
constexpr u32 kTile = kThreads * kItems;
constexpr u32 kWarps = kThreads / kWarp;
static_assert(kThreads >= kDigits, "each digit needs a thread");

struct Storage {
  u64 row_minus_rank[kDigits];
  u64 run_totals[kWarps];
  u32 tile_totals[kWarps];
  u16 sources[kTile];
  u16 warp_digits[kWarps][kDigits];  // First each warp's count of each digit, then the rank at which they start.
};

// Whole warp. Counts this lane's digit, and returns how often the warp has met it before.
__device__ inline u32 rank_in_warp(u32 digit, u16 (&counts)[kDigits]) {
  u32 peers = kAllLanes;
#pragma unroll
  for (u32 bit = 0; bit < kDigitBits; ++bit) {
    const bool set = digit & 1u << bit;
    peers &= ballot(set) ^ (set ? 0 : kAllLanes);
  }
  const u32 earlier = counts[digit], before = lanes_before(peers);
  __syncwarp();
  if (before == 0) counts[digit] = u16(earlier + __popc(peers));
  __syncwarp();
  return earlier + before;
}

// Every thread must call this. Fills `sources` and `row_minus_rank`, and moves thread d's `next_row` past digit d.
__device__ inline void rank_tile(Storage& s, u32 (&digits)[kItems], u32 own, u64& next_row) {
  u16(&counts)[kDigits] = s.warp_digits[warp_in_block()];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) digits[i] |= rank_in_warp(digits[i], counts) << kDigitBits;
  __syncthreads();
  u32 count = 0;
  if (threadIdx.x < kDigits) {
#pragma unroll
    for (u32 warp = 0; warp < kWarps; ++warp) count += s.warp_digits[warp][threadIdx.x];
  }
  u32 rank = block_exclusive_sum(count, s.tile_totals).before;
  if (threadIdx.x < kDigits) {
    s.row_minus_rank[threadIdx.x] = next_row - rank;
    next_row += count;
#pragma unroll
    for (u32 warp = 0; warp < kWarps; ++warp) {
      const u32 in_warp = s.warp_digits[warp][threadIdx.x];
      s.warp_digits[warp][threadIdx.x] = u16(rank);
      rank += in_warp;
    }
  }
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) s.sources[counts[digits[i] % kDigits] + digits[i] / kDigits] = u16(own + i * kWarp);
}

extern "C" __global__ void __launch_bounds__(kThreads, 1024 / kThreads) scatter_chunks(const SegmentedParams p) {
  __shared__ Storage s;
  extern __shared__ uint4 dynamic[];  // A tile of keys, and one of parts.
  Key* keys = reinterpret_cast<Key*>(dynamic);
  const Round round(p, p.round);
  if (blockIdx.x >= *round.chunk_count) return;
  const Run run = round.runs[round.run_of_chunk[blockIdx.x]];
  if (!run.moves) return;
  const Chunk chunk(run, p.chunk_rows);
  const Key* keys_in = keys_from<Key>(p, run.place);
  Key* keys_out = keys_to<Key>(p, place_after(p, run.place));
  const Values values(p, run.place, place_after(p, run.place));

  const u64* counts = p.digit_counts + threadIdx.x % kDigits;
  const u64 total = threadIdx.x < kDigits ? counts[u64(run.first_chunk + run.chunks - 1) * kDigits] : 0;
  const u64 in_earlier_chunks = blockIdx.x > run.first_chunk ? counts[u64(blockIdx.x - 1) * kDigits] : 0;
  u64 next_row = run.start + block_exclusive_sum(total, s.run_totals).before + in_earlier_chunks;

  // Each warp takes a stretch of the tile, so that the order of warp, item and lane is that of position.
  const u32 own = warp_in_block() * kWarp * kItems + lane_id();
  for (u32 done = 0; done < chunk.len; done += kTile) {
    const u64 first = chunk.start + done;
    const u32 len = min(chunk.len - done, kTile);
    const auto stage_values = [&](auto* parts, u32 offset) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        if (own + i * kWarp < len) values.stage_in(parts + own + i * kWarp, first + own + i * kWarp, offset);
      }
    };

    Key items[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) items[i] = own + i * kWarp < len ? (keys_in + first + own)[i * kWarp] : 0;
    if (values.bytes) values.with_part([&](auto part) { stage_values(reinterpret_cast<decltype(part)*>(keys + kTile), 0); });
    for (u32 i = lane_id(); i < kDigits; i += kWarp) s.warp_digits[warp_in_block()][i] = 0;
    __syncwarp();

    u32 digits[kItems];
    with_digit<Key>(p, run.bits, run.shift(), [&](auto digit_of) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        keys[own + i * kWarp] = items[i];
        digits[i] = own + i * kWarp < len ? digit_of(items[i], first + own + i * kWarp) : kDigits - 1;
      }
    });
    rank_tile(s, digits, own, next_row);
    finish_staging();
    __syncthreads();

    u32 moves[kItems];  // A source above its digit.
    with_digit<Key>(p, run.bits, run.shift(), [&](auto digit_of) {
#pragma unroll
      for (u32 i = 0; i < kItems; ++i) {
        const u32 rank = i * kThreads + threadIdx.x, source = s.sources[rank];
        const Key key = keys[source];
        const u32 digit = rank < len ? digit_of(key, first + source) : 0;
        moves[i] = source << kDigitBits | digit;
        if (rank < len) keys_out[s.row_minus_rank[digit] + rank] = key;
      }
    });
    values.with_part([&](auto part) {
      auto* parts = reinterpret_cast<decltype(part)*>(keys + kTile);
      for (u32 offset = 0; offset < values.bytes; offset += sizeof(part)) {
        if (offset) __syncthreads(), stage_values(parts, offset), finish_staging();
        if (offset) __syncthreads();
#pragma unroll
        for (u32 i = 0; i < kItems; ++i) {
          const u32 rank = i * kThreads + threadIdx.x;
          if (rank < len) values.store(s.row_minus_rank[moves[i] % kDigits] + rank, offset, parts[moves[i] / kDigits]);
        }
      }
    });
    __syncthreads();
  }
}
