// radix_pass: a stable scatter of keys and values by one digit, after Adinets and Merrill's Onesweep.
// One block for each tile. Needs `state` as count_digits and the earlier passes left it.
// Thread d follows digit d across the tiles; see look_back.cuh for ordering and progress.
// The last tile's padding has the highest digit and the highest positions, so it ranks last and is never stored.
//   It swells that tile's published count, which no tile reads.
#include "common/look_back.cuh"
#include "common/scan.cuh"
#include "sort/radix/digits.cuh"

using Key = KEY;
using Value = VALUE;
constexpr u32 kThreads = THREADS;
constexpr u32 kItems = ITEMS;
constexpr u32 kTile = kThreads * kItems;
constexpr u32 kWarps = kThreads / kWarp;
static_assert(kThreads >= kDigits, "each digit needs a thread");

// Where the values come from, if there are any.
constexpr u32 kNoValues = 0;
constexpr u32 kPositions = 1;

struct Storage {
  union {
    Key keys[kTile];
    Value values[kTile];
  };
  u64 out_minus_rank[kDigits];
  u64 pass_totals[kWarps];
  u64 tile;
  u32 warp_digits[kWarps][kDigits];  // First each warp's count of each digit, then the rank at which they start.
  u32 tile_totals[kWarps];
};

// Whole warp. Counts this lane's digit, and returns how often the warp has met it before.
__device__ inline u32 rank_in_warp(u32 digit, u32 (&counts)[kDigits]) {
  u32 peers = kAllLanes;
#pragma unroll
  for (u32 bit = 0; bit < kDigitBits; ++bit) {
    const bool set = digit & 1u << bit;
    peers &= ballot(set) ^ (set ? 0 : kAllLanes);
  }
  const u32 earlier = counts[digit];
  const u32 before = lanes_before(peers);
  __syncwarp();
  if (before == 0) counts[digit] = earlier + __popc(peers);
  __syncwarp();
  return earlier + before;
}

// Every thread must call this. Turns the warps' counts into starting ranks. Thread d gets digit d's start and count.
__device__ inline void rank_digits(Storage& s, u32& start, u32& count) {
  count = 0;
  if (threadIdx.x < kDigits) {
#pragma unroll
    for (u32 warp = 0; warp < kWarps; ++warp) count += s.warp_digits[warp][threadIdx.x];
  }
  start = block_exclusive_sum(count, s.tile_totals).before;
  if (threadIdx.x < kDigits) {
    u32 rank = start;
#pragma unroll
    for (u32 warp = 0; warp < kWarps; ++warp) {
      const u32 in_warp = s.warp_digits[warp][threadIdx.x];
      s.warp_digits[warp][threadIdx.x] = rank;
      rank += in_warp;
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) radix_pass(const RadixPassParams p) {
  __shared__ Storage s;
  u64* pass_row = p.state + p.pass * kPassWords;
  const bool has_digit = threadIdx.x < kDigits;
  const TileCounts<kDigits> tiles = {p.state + p.passes * kPassWords + threadIdx.x % kDigits, p.pass};
  const auto digit = [&](Key key) { return digit_of(key, p.pass, p.key_bits, p.flip); };

  for (u32 i = lane_id(); i < kDigits; i += kWarp) s.warp_digits[warp_in_block()][i] = 0;
  const u64 tile = claim_tile(pass_row + kDigits, s.tile);
  const u64 first = tile * kTile;
  const u32 count = p.n - first < kTile ? u32(p.n - first) : kTile;
  // Each warp takes a run of the tile, so that the order of warp, item and lane is that of position.
  const u32 own = warp_in_block() * kWarp * kItems + lane_id();

  const Key* keys_in = reinterpret_cast<const Key*>(p.keys) + first + own;
  Key keys[kItems];
  u32 ranks[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) keys[i] = own + i * kWarp < count ? keys_in[i * kWarp] : Key(~p.flip);
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) ranks[i] = rank_in_warp(digit(keys[i]), s.warp_digits[warp_in_block()]);
  __syncthreads();

  u32 digit_start, digit_count;
  rank_digits(s, digit_start, digit_count);
  u64 out_start = 0;
  if (tile == 0) {
    out_start = block_exclusive_sum(has_digit ? pass_row[threadIdx.x] : 0, s.pass_totals).before;
  } else if (has_digit) {
    tiles.publish(tile, kOwnTile, digit_count);
  }
  __syncthreads();

#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    ranks[i] += s.warp_digits[warp_in_block()][digit(keys[i])];
    s.keys[ranks[i]] = keys[i];
  }
  if (has_digit) {
    if (tile != 0) out_start = tiles.look_back(tile);
    tiles.publish(tile, kAllTilesSoFar, out_start + digit_count);
    s.out_minus_rank[threadIdx.x] = out_start - digit_start;
  }
  __syncthreads();

  u32 digits[(kItems + 3) / 4] = {};  // Four to a register.
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 rank = i * kThreads + threadIdx.x;
    const Key key = s.keys[rank];
    digits[i / 4] |= digit(key) << i % 4 * kDigitBits;
    if (rank < count) reinterpret_cast<Key*>(p.keys_out)[s.out_minus_rank[digit(key)] + rank] = key;
  }
  if (p.value_source == kNoValues) return;

  Value values[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u64 position = first + own + i * kWarp;
    const bool loads = p.value_source != kPositions && own + i * kWarp < count;
    values[i] = loads ? reinterpret_cast<const Value*>(p.values)[position] : Value(position);
  }
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) s.values[ranks[i]] = values[i];
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u32 rank = i * kThreads + threadIdx.x;
    const u64 out = s.out_minus_rank[(digits[i / 4] >> i % 4 * kDigitBits) % kDigits] + rank;
    if (rank < count) reinterpret_cast<Value*>(p.values_out)[out] = s.values[rank];
  }
}
