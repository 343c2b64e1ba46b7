// A warp's distances from one query to up to 32 codes.
// A team of lanes serves as many codes as it has lanes, and each lane ends with the distance of one.
#pragma once
#include "ann/beam.cuh"
#include "ann/gap.cuh"

// A lane has `kWords` words of each of `kCodes` codes in flight at once. No branch or predicate lies between those loads
// and their uses, because the compiler would then wait for each in turn. A lane with nothing to read repeats a load.
template <u32 kPrecision, u32 kCodes, u32 kWords>
struct Meter {
  static constexpr u32 kTeam = kPrecision == kNibble ? 4 : 8, kTeams = kWarp / kTeam;
  using Words = Gap<kPrecision>;

  const uint4* query;
  const u8* codes;
  u32 words;

  // Codes are dealt out to the teams in turn, so that a few need only the first loads of each.
  __device__ static u32 lane_of(u32 number) { return number % kTeams * kTeam + number / kTeams; }
  __device__ static u32 number_of(u32 lane) { return lane % kTeam * kTeams + lane / kTeam; }

  // Whole warp. `ids` are those of the lanes of this one's team, and all must be codes. Of them, the first `count` by
  // `number_of` are measured.
  __device__ u32 distance(const u32 (&ids)[kTeam], u32 count) const {
    const u32 member = lane_id() % kTeam;
    typename Words::Sum sums[kTeam] = {};
#pragma unroll
    for (u32 first = 0; first < kTeam; first += kCodes) {
      if (first && first * kTeams >= count) break;
#pragma unroll 1
      for (u32 word = member; word < words; word += kWords * kTeam) add(ids + first, word, sums + first);
    }
    // Each round trades half of a lane's sums for its partner's share of the other half.
#pragma unroll
    for (u32 half = kTeam / 2; half; half /= 2) {
#pragma unroll
      for (u32 i = 0; i < half; i++) {
        const bool upper = member & half;
        sums[i] = (upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(kAllLanes, upper ? sums[i] : sums[i + half], half);
      }
    }
    return sum_bits(sums[0]);
  }

  __device__ void add(const u32* ids, u32 first_word, typename Words::Sum* sums) const {
    const auto word = [&](u32 w) { return w ? min(first_word + w * kTeam, words - 1) : first_word; };
    uint4 x[kWords][kCodes];
#pragma unroll
    for (u32 w = 0; w < kWords; w++) {
#pragma unroll
      for (u32 i = 0; i < kCodes; i++) {
        x[w][i] = __ldg(reinterpret_cast<const uint4*>(codes + 16 * word(w) + u64(ids[i]) * (16 * words)));
      }
    }
#pragma unroll
    for (u32 w = 0; w < kWords; w++) {
      const Words gap(query, word(w));
#pragma unroll
      for (u32 i = 0; i < kCodes; i++) {
        const auto sum = gap.add(sums[i], x[w][i]);
        sums[i] = w == 0 || first_word + w * kTeam < words ? sum : sums[i];
      }
    }
  }

  // Whole warp. Measures the `node` of each lane that is `wanted`, and returns their beam items in some order, with
  // `kNoKey` for the other lanes. `fresh` is the warp's room for 32 nodes, and a warp barrier must part two calls.
  __device__ u64 items(u32 node, bool wanted, u32* fresh) const {
    const u32 wanting = ballot(wanted), count = __popc(wanting);
    if (count == 0) return kNoKey;
    fresh[lane_of(place_with_first(wanting, wanted))] = wanted ? node : 0;
    __syncwarp();
    u32 ids[kTeam];
#pragma unroll
    for (u32 i = 0; i < kTeam; i += 4) {
      const uint4 four = *reinterpret_cast<const uint4*>(fresh + lane_id() / kTeam * kTeam + i);
      ids[i] = four.x, ids[i + 1] = four.y, ids[i + 2] = four.z, ids[i + 3] = four.w;
    }
    const u32 gap = distance(ids, count);
    return number_of(lane_id()) < count ? beam_item(gap, fresh[lane_id()]) : kNoKey;
  }
};
