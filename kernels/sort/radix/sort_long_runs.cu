// sort_long_runs: a block takes each listed run from `spare` to `out`, by a radix sort of the digits that were skipped.
// The last tile's padding has the highest digit and the highest positions, so it ranks last and is never stored.
#include "sort/radix/prefixes.cuh"
#include "sort/radix/ranking.cuh"
#include "sort/radix/values.cuh"

constexpr u32 kThreads = kDigits;  // Thread d follows digit d.
constexpr u32 kItems = 8;
constexpr u32 kTile = kThreads * kItems;

struct Storage {
  Ranking<kThreads / kWarp> ranking;
  u32 warp_totals[kThreads / kWarp];
  u32 out_minus_rank[kDigits];
};

struct Rows {
  u64* keys;
  u8* values;
};

// Every thread must call this.
__device__ inline void sort_by_digit(const RadixSweepParams& p, Storage& s, uint2 run, u32 pass, Rows from, Rows to) {
  const Digit<u64> digit(KeyOrder<u64>(p.order), pass, p.key_bits);
  s.ranking.clear();
#pragma unroll 8
  for (u64 row = u64(run.x) + threadIdx.x; row < run.y; row += kThreads) s.ranking.count(digit.of<false>(from.keys[row]));
  __syncthreads();
  u32 next = run.x + block_exclusive_sum(s.ranking.total(), s.warp_totals).before;

  for (u64 tile = run.x; tile < run.y; tile += kTile) {
    const u64 own = tile + warp_in_block() * kWarp * kItems + lane_id();
    u64 keys[kItems], values[kItems];
    u32 digits[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      const u64 row = own + i * kWarp;
      keys[i] = row < run.y ? from.keys[row] : 0;
      values[i] = row < run.y && p.value_width ? load_value(from.values, p.value_width, row) : 0;
    }
    s.ranking.clear();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      digits[i] = own + i * kWarp < run.y ? digit.of<false>(keys[i]) : kDigits - 1;
      s.ranking.count(digits[i]);
    }
    __syncthreads();
    const u32 count = s.ranking.total();
    s.out_minus_rank[threadIdx.x] = next - s.ranking.start_ranks(count);
    next += count;
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      const u32 place = s.out_minus_rank[digits[i]] + s.ranking.rank(digits[i]);
      if (own + i * kWarp >= run.y) continue;
      to.keys[place] = keys[i];
      if (p.value_width) store_value(to.values, p.value_width, place, values[i]);
    }
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) sort_long_runs(const RadixSweepParams p) {
  __shared__ Storage s;
  Prefixes& prefixes = Prefixes::of(p);
  const Rows spare = {reinterpret_cast<u64*>(p.keys_spare), p.values_spare};
  const Rows out = {reinterpret_cast<u64*>(p.keys_out), p.values_out};
  for (u32 run = blockIdx.x; run < prefixes.long_run_count; run += gridDim.x) {
    // An odd number of passes ends in `out`. One by a digit of the prefix is a copy.
    for (u32 pass = 0; pass < (prefixes.skipped_digits | 1); ++pass) {
      sort_by_digit(p, s, prefixes.long_run(run), pass, pass % 2 ? out : spare, pass % 2 ? spare : out);
    }
  }
}
