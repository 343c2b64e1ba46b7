// score_centres: writes a 15-bit rank for each query and list, in rows of `padded_lists` that `list_at` orders.
// A block has 128 queries and one split of the lists. It also zeroes the counters, for the kernels that follow.
#include "ann/distance/lists/pipeline.cuh"
#include "ann/distance/lists/schedule.cuh"

// The ranks of two costs, rounded to halves. They order as the costs do.
__device__ inline u32 rank_pair(f32 low, f32 high) {
  const u32 halves = pack_halves(low, high);
  return (halves ^ ((halves >> 15 & 0x10001) * 0x7fff | 0x80008000)) >> 1 & 0x7fff7fff;
}

struct Centres {
  const ScoreCentresParams& p;
  u32 first;

  // Shuffled so that a lane's lists of a part follow one another.
  __device__ u32 id_at(u32 place) const {
    const u32 row = place % kPartRows;
    return min(list_at(first + place - row + row / 2 % 4 * kLaneRows + row / 8 * 2 + row % 2, p.padded_lists), p.lists - 1);
  }

  __device__ Code code_of(u32 list) const { return {p.centres + u64(list) * (16 * p.words), p.biases + list}; }
};

struct Ranks {
  f32 scale;
  u16* rows[kLaneQueries];  // Where this lane's first ranks go, or null if there is no such query.
  Score query_biases[kLaneQueries];

  __device__ void take(Part& part, u32 first_list, const u32* biases) {
#pragma unroll
    for (u32 i = 0; i < kLaneQueries; i++) {
      const auto cost = [&](u32 j) { return f32(part.score(i, j) + Score(NARROW ? i32(biases[lane_row(j)]) : 0) + query_biases[i]) * -scale; };
      const auto pair = [&](u32 j) { return rank_pair(cost(j), cost(j + 1)); };
      const uint4 ranks = make_uint4(pair(0), pair(2), pair(4), pair(6));
      if (rows[i]) *reinterpret_cast<uint4*>(rows[i] + first_list) = ranks;
    }
  }

  __device__ void end_step(u32) {}
};

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) score_centres(const ScoreCentresParams p) {
  __shared__ RowStages stages;
  extern __shared__ uint4 query_stages[];
  for (u32 at = thread_in_grid(); at < kListCounters + p.lists; at += gridDim.x * kThreads) *counter(p.counters, at) = 0;

  const u32 first_query = blockIdx.x / p.splits * kTileQueries, first_list = blockIdx.x % p.splits * p.split_lists;
  const u32 queries = min(kTileQueries, p.query_count - first_query), lists = min(p.split_lists, p.padded_lists - first_list);
  const auto query_at = [&](u32 place) { return u64(first_query + min(place, queries - 1)); };
  Ranks ranks{p.scale};
#pragma unroll
  for (u32 i = 0; i < kLaneQueries; i++) {
    const u32 place = warp_in_block() * kWarp + lane_query(i);
    ranks.rows[i] = place < queries ? p.ranks + query_at(place) * p.padded_lists + first_list + lane_id() % 4 * kLaneRows : nullptr;
    ranks.query_biases[i] = ScoreOf<ENCODING>::from_bits(p.query_biases[query_at(place)]);
  }
  const u8* query = p.queries + query_at(threadIdx.x) * (16 * p.words);
  Pipeline<Centres>{stages, query_stages, query, queries, p.words, {p, first_list}, lists}.run(warp_in_block() * kWarp, ranks);
}
