// A warp's distances from one query to up to 32 codes. Other work can go between starting the loads and using them.
// A team of lanes serves as many codes as it has lanes, and each lane ends with the distance of one.
#pragma once
#include "ann/distance/word_distance.cuh"
#include "common/warp.cuh"

// What turns a query's products with RaBitQ codes into distances.
struct Estimator {
  const CodeTerms* terms = nullptr;
  const f32* to_centres = nullptr;
  u32 padded_lists = 0;
  QueryTerms query = {};

  template <u32 kEncoding, typename Params>
  __device__ static Estimator of(const Params& p, u64 query) {
    if constexpr (!Rabitq<kEncoding>::kIs) return {};
    else return {reinterpret_cast<const CodeTerms*>(p.terms), p.to_centres + query * p.padded_lists, p.padded_lists,
                 reinterpret_cast<const QueryTerms*>(p.query_terms)[query]};
  }
};

// A lane has `kWords` words of each of its team's codes in flight at once. No branch or predicate lies on those loads or
// their uses, because the compiler would then wait for each in turn. An idle lane reads code 0, from the cache.
template <u32 kEncoding, u32 kTeam, u32 kWords>
struct CodeDistance {
  using Words = WordDistance<kEncoding>;
  using Batch = uint4[kWords][kTeam];

  const uint4* query;
  const u8* codes;
  u32 words;
  Estimator estimator = {};
  u32 id = kNoId;  // This lane's code.
  Batch held = {};
  CodeTerms terms = {};

  // Whole warp. A lane that wants no code gives `kNoId`.
  __device__ void start(u32 code) {
    if (Rabitq<kEncoding>::kIs) terms = estimator.terms[code == kNoId ? 0 : code];
    id = code, load(0, held);
  }

  // Whole warp. The distance to the code that this lane gave `start`, and anything if it gave none.
  __device__ u32 finish() const {
    // Asked for first, so that it arrives while the products are made.
    const f32 to_centre = Rabitq<kEncoding>::kIs ? __ldg(estimator.to_centres + terms.list(estimator.padded_lists)) : 0;
    typename Words::Sum sums[kTeam] = {};
    add(0, held, sums);
#pragma unroll 1
    for (u32 first = kWords * kTeam; first < words; first += kWords * kTeam) {
      Batch more;
      load(first, more);
      add(first, more, sums);
    }
    const u32 sum = sum_bits(own_team_sum(sums));
    return Rabitq<kEncoding>::kIs ? rank_of(to_centre + estimator.query.beyond_centre(terms, f32(i32(sum)))) : sum;
  }

 private:
  __device__ static u32 word(u32 first, u32 w) { return first + w * kTeam + lane_id() % kTeam; }

  __device__ void load(u32 first, Batch& batch) const {
    u32 ids[kTeam];
#pragma unroll
    for (u32 i = 0; i < kTeam; i++) ids[i] = __shfl_sync(kAllLanes, id == kNoId ? 0 : id, i, kTeam);
#pragma unroll
    for (u32 w = 0; w < kWords; w++) {
      // Hidden, the sum is made once, and each address is one multiply-add.
      const u8* column = opaque(codes + 16 * min(word(first, w), words - 1));
#pragma unroll
      for (u32 i = 0; i < kTeam; i++) batch[w][i] = __ldg(reinterpret_cast<const uint4*>(column + u64(ids[i]) * (16 * words)));
    }
  }

  __device__ void add(u32 first, const Batch& batch, typename Words::Sum* sums) const {
#pragma unroll
    for (u32 w = 0; w < kWords; w++) {
      const Words distance(query, min(word(first, w), words - 1));
#pragma unroll
      for (u32 i = 0; i < kTeam; i++) {
        const auto sum = distance.add(sums[i], batch[w][i]);
        sums[i] = word(first, w) < words ? sum : sums[i];
      }
    }
  }
};
