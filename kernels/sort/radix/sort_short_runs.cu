// sort_short_runs: moves each row of a short run from `spare` to its place in `out`, which is the count of the run's rows
//   that come before it, and lists the long runs. A block owns the runs that start in its tile, and reads on past it.
#include "common/warp.cuh"
#include "sort/radix/prefixes.cuh"
#include "sort/radix/values.cuh"
#include "sort/reduce/keys.cuh"

constexpr u32 kThreads = 512;
constexpr u32 kItems = 8;
constexpr u32 kLongestRun = 256;
constexpr u32 kBatch = 4;  // Of comparisons. The last may read past its run, but not past the window.
constexpr u32 kWindow = kThreads * kItems;
constexpr u32 kTile = kWindow - kLongestRun;
constexpr u32 kPositionBits = 64 - kMostSkippedDigits * kDigitBits;
static_assert(kWindow <= 1 << kPositionBits, "a position must fit its word");
static_assert(kLongestRun % kWarp == 0 && kLongestRun % kBatch == 0, "the margins must be whole");

// A bit for each row of the window that starts a run, between margins of zeros.
struct Heads {
  static constexpr u32 kMargin = kLongestRun / kWarp;
  u32 words[kMargin + kWindow / kWarp + kMargin];

  __device__ void clear_margins() {
    if (threadIdx.x < kMargin) words[threadIdx.x] = words[kMargin + kWindow / kWarp + threadIdx.x] = 0;
  }

  __device__ u32& word_of(u32 at) { return words[kMargin + at / kWarp]; }

  // How many rows of its run come before this lane's, or `kLongestRun` if they are more or start before the window.
  __device__ u32 rows_before(u32 at) {
    const u32* word = &word_of(at);
#pragma unroll 1
    for (u32 rows = 0; rows < kLongestRun; rows += kWarp, --word) {
      if (const u32 bits = u32((u64(word[0]) << 32 | word[-1]) >> (lane_id() + 1))) return rows + __clz(bits);
    }
    return kLongestRun;
  }

  // Likewise for the rows after it.
  __device__ u32 rows_after(u32 at) {
    const u32* word = &word_of(at);
#pragma unroll 1
    for (u32 rows = 0; rows < kLongestRun; rows += kWarp, ++word) {
      if (const u32 bits = u32((u64(word[1]) << 32 | word[0]) >> (lane_id() + 1))) return rows + __ffs(bits) - 1;
    }
    return kLongestRun;
  }
};

__device__ inline void list_long_run(const RadixSweepParams& p, u32 first, u32 shift) {
  const u64* keys = reinterpret_cast<const u64*>(p.keys_spare);
  const Rank64 rank(p);
  const u64 prefix = rank(keys[first]) >> shift;
  const u32 end = partition_point(u32(p.len), [&](u32 row) { return rank(keys[row]) >> shift <= prefix; });
  Prefixes::of(p).long_run(atomicAdd(&Prefixes::of(p).long_run_count, 1u)) = make_uint2(first, end);
}

extern "C" __global__ void __launch_bounds__(kThreads, 3) sort_short_runs(const RadixSweepParams p) {
  __shared__ u64 words[kWindow];  // The low bits of a rank, and then its position, so that no two tie.
  __shared__ Heads heads;
  const u32 shift = Prefixes::of(p).skipped_digits * kDigitBits;
  if (shift == 0) return;
  const Rank64 rank(p);
  const u32 own = warp_in_block() * kWarp * kItems + lane_id();
  heads.clear_margins();

  for (u64 first = u64(blockIdx.x) * kTile; first < p.len; first += u64(gridDim.x) * kTile) {
    const u64* keys_in = reinterpret_cast<const u64*>(p.keys_spare) + first;
    const u32 rows = u32(min(p.len - first, u64(kWindow)));
    u64 keys[kItems];
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) keys[i] = own + i * kWarp < rows ? keys_in[own + i * kWarp] : 0;
    // Lane 31 hands this to lane 0. It is made to differ from the first row of all.
    const u32 warp_first = own - lane_id();
    u64 earlier = first + warp_first != 0 && warp_first < rows ? rank((keys_in + warp_first)[-1]) : ~rank(keys_in[0]);
#pragma unroll
    for (u32 i = 0; i < kItems; ++i) {
      const u32 at = own + i * kWarp;
      const u64 ranked = rank(keys[i]);
      const u64 previous = __shfl_sync(kAllLanes, lane_id() == kWarp - 1 ? earlier : ranked, (lane_id() - 1) % kWarp);
      const u32 bits = ballot((ranked ^ previous) >> shift != 0 || at >= rows);
      if (lane_id() == 0) heads.word_of(at) = bits;
      words[at] = ranked << kPositionBits | at;
      earlier = ranked;
    }
    __syncthreads();

#pragma unroll 1
    for (u32 at = threadIdx.x; at < rows; at += kThreads) {
      const u32 before = heads.rows_before(at), len = before + 1 + heads.rows_after(at), start = at - before;
      if (start >= kTile) continue;
      if (len > kLongestRun) {
        if (before == 0) list_long_run(p, u32(first) + at, shift);
        continue;
      }
      // The key comes from the cache again, which leaves the registers to more threads.
      const u64 key = p.keeps_keys ? keys_in[at] : 0, word = words[at];
      const u64 value = p.value_width ? load_value(p.values_spare, p.value_width, first + at) : 0;
      u32 place = start;
#pragma unroll 1
      for (u32 other = start; other < start + len; other += kBatch) {
#pragma unroll
        for (u32 i = 0; i < kBatch; ++i) place += (other + i < start + len) & (words[other + i] < word);
      }
      if (p.keeps_keys) reinterpret_cast<u64*>(p.keys_out)[first + place] = key;
      if (p.value_width) store_value(p.values_out, p.value_width, first + place, value);
    }
    __syncthreads();
  }
}
