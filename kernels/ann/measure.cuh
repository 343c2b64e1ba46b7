// A warp's distances from one query to up to 32 codes. Other work can go between starting the loads and using them.
// A team of lanes serves as many codes as it has lanes, and each lane ends with the distance of one.
#pragma once
#include "ann/gap.cuh"
#include "common/warp.cuh"

// A lane has `kWords` words of each of its team's codes in flight at once.
template <u32 kPrecision, u32 kTeam, u32 kWords>
struct Meter {
  using Words = Gap<kPrecision>;

  const uint4* query;
  const u8* codes;
  u32 words;
  u32 id = kNoId;  // This lane's code.
  uint4 held[kWords][kTeam] = {};

  // Whole warp. A lane that wants no code gives `kNoId`.
  __device__ void start(u32 code) { id = code, load(0); }

  // Whole warp. The distance to the code that this lane gave `start`, and anything if it gave none.
  __device__ u32 finish() {
    typename Words::Sum sums[kTeam] = {};
#pragma unroll 1
    for (u32 first = 0;; load(first)) {
      add(first, sums);
      if ((first += kWords * kTeam) >= words) break;
    }
    // Each round trades half of a lane's sums for its partner's share of the other half.
#pragma unroll
    for (u32 half = kTeam / 2; half; half /= 2) {
#pragma unroll
      for (u32 i = 0; i < half; i++) {
        const bool upper = lane_id() & half;
        sums[i] = (upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(kAllLanes, upper ? sums[i] : sums[i + half], half);
      }
    }
    return sum_bits(sums[0]);
  }

 private:
  __device__ void load(u32 first) {
    const u32 word = first + lane_id() % kTeam;
    const u8* column = opaque(codes + 16 * word);
#pragma unroll
    for (u32 i = 0; i < kTeam; i++) {
      const u32 theirs = __shfl_sync(kAllLanes, id, i, kTeam);
      const uint4* from = reinterpret_cast<const uint4*>(column + u64(theirs) * (16 * words));
#pragma unroll
      for (u32 w = 0; w < kWords; w++) {
        if (theirs != kNoId && word + w * kTeam < words) held[w][i] = __ldg(from + w * kTeam);
      }
    }
  }

  __device__ void add(u32 first, typename Words::Sum* sums) const {
#pragma unroll
    for (u32 w = 0; w < kWords; w++) {
      const u32 word = first + lane_id() % kTeam + w * kTeam;
      if (word >= words) continue;
      const Words gap(query, word);
#pragma unroll
      for (u32 i = 0; i < kTeam; i++) sums[i] = gap.add(sums[i], held[w][i]);
    }
  }
};
