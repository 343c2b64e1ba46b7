// A block of any number of warps chooses the lowest of some ranks in its workspace, with ties to the lower index.
// A radix selection finds the threshold, and a scan lists those that pass, so nothing depends on timing.
#pragma once
#include "common/scan.cuh"
#include "sort/top_k/levels.cuh"

constexpr u32 kBinBits = 8;
constexpr u32 kBins = 1 << kBinBits;
constexpr u32 kEveryTie = ~0u;

// All ranks below `bound` pass, and the first `ties` that equal it.
struct Threshold {
  Key bound;
  u32 ties;
};

// Every thread must call each function of this. `bins` must be zero at first, and each search leaves them so.
struct RadixSelect {
  alignas(16) u32 bins[kBins];
  Key lows[kWarp], highs[kWarp];
  u32 firsts[kWarp], seconds[kWarp];
  u32 bin, before_bin, in_bin;

  // Each thread brings the extremes of the ranks that it wrote. The barrier here makes those visible.
  // `high` may be capped at a rank that the threshold is known not to exceed, unless all are wanted.
  __device__ Threshold find_threshold(const Key* ranks, u32 count, u32 wanted, Key low, Key high) {
    low = least_in_warp(low), high = ~least_in_warp(~high);
    if (lane_id() == 0) lows[warp_in_block()] = low, highs[warp_in_block()] = high;
    __syncthreads();
    const u32 warp = min(lane_id(), blockDim.x / kWarp - 1);
    low = least_in_warp(lows[warp]);
    Key span = ~least_in_warp(~highs[warp]) - low;

    // The threshold lies among the `undecided` ranks from `low` to `low + span`.
    u32 undecided = count;
    while (span && undecided != wanted) {
      const u32 shift = max(64 - __clzll(span) - i32(kBinBits), 0);
#pragma unroll 4
      for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
        if (const Key distance = ranks[i] - low; distance <= span) atomicAdd(&bins[distance >> shift], 1u);
      }
      __syncthreads();
      if (warp_in_block() == 0) find_bin(wanted);
      __syncthreads();
      low += Key(bin) << shift;
      span = min(span - (Key(bin) << shift), (Key(1) << shift) - 1);
      wanted -= before_bin, undecided = in_bin;
    }
    return {low + span, undecided == wanted ? kEveryTie : wanted};
  }

  // Only one whole warp calls this.
  __device__ void find_bin(u32 wanted) {
    uint4* own = reinterpret_cast<uint4*>(bins) + 2 * lane_id();
    const uint4 a = own[0], b = own[1];
    own[0] = own[1] = make_uint4(0, 0, 0, 0);
    const u32 counts[] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}, sum = a.x + a.y + a.z + a.w + b.x + b.y + b.z + b.w;
    u32 before = warp_inclusive_sum(sum) - sum;
#pragma unroll
    for (u32 i = 0; i < 8; ++i) {
      if (wanted - 1 - before < counts[i]) bin = 8 * lane_id() + i, before_bin = before, in_bin = counts[i];
      before += counts[i];
    }
  }

  // Turns two counts into their sums over the threads below this one. Returns the block's sum of the second.
  __device__ u32 scan(u32& first, u32& second) {
    const u32 first_end = warp_inclusive_sum(first), second_end = warp_inclusive_sum(second);
    if (lane_id() == kWarp - 1) firsts[warp_in_block()] = first_end, seconds[warp_in_block()] = second_end;
    __syncthreads();
    const auto sum = [](const u32* totals, u32 warps) {
      return __reduce_add_sync(kAllLanes, lane_id() < warps ? totals[lane_id()] : 0);
    };
    first = first_end - first + sum(firsts, warp_in_block());
    second = second_end - second + sum(seconds, warp_in_block());
    return sum(seconds, blockDim.x / kWarp);
  }

  // Lists, in order, the indices that pass. Nulls have the highest rank, and lose to keys that have it too.
  // It ends with a barrier.
  template <typename IsNull>
  __device__ void list(const Key* ranks, u32 count, Threshold threshold, bool has_nulls, IsNull is_null, u32* chosen) {
    // An odd stride between threads spreads them over the banks.
    const u32 share = (count + blockDim.x - 1) / blockDim.x | 1;
    const u32 begin = min(threadIdx.x * share, count), end = min(begin + share, count);
    const auto write = [&](auto passes, auto ties, u32 most_ties) {
      u32 passed = 0, tied = 0;
#pragma unroll 4
      for (u32 i = begin; i < end; ++i) passed += passes(i), tied += ties(i);
      const bool has_any = passed || tied;
      scan(passed, tied);
      u32 slot = passed + min(tied, most_ties);
#pragma unroll 4
      for (u32 i = has_any ? begin : end; i < end; ++i) {
        if (passes(i) || (ties(i) && tied++ < most_ties)) chosen[slot++] = i;
      }
      __syncthreads();
    };
    if (!has_nulls || threshold.bound != kHighest || threshold.ties == kEveryTie) {
      return write([&](u32 i) { return ranks[i] < threshold.bound; }, [&](u32 i) { return ranks[i] == threshold.bound; },
                   threshold.ties);
    }
    u32 unused = 0, highest_keys = 0;
    for (u32 i = begin; i < end; ++i) highest_keys += ranks[i] == kHighest && !is_null(i);
    highest_keys = scan(unused, highest_keys);
    __syncthreads();
    const bool needs_nulls = highest_keys < threshold.ties;
    write([&](u32 i) { return ranks[i] < kHighest || (needs_nulls && !is_null(i)); },
          [&](u32 i) { return ranks[i] == kHighest && is_null(i) == needs_nulls; },
          threshold.ties - (needs_nulls ? highest_keys : 0));
  }
};
