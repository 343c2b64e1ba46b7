// centre_distances: the squared distance from each query to each centre, from fp16 codes, in rows of `padded_lists`.
// A block has 128 queries and one split of the lists. The padding repeats the last list.
#include "ann/distance/lists/pipeline.cuh"

struct Centres {
  const CentreDistancesParams& p;
  u32 first;

  __device__ u32 id_at(u32 place) const { return min(first + place, p.lists - 1); }
  __device__ Code code_of(u32 list) const { return {p.centres + u64(list) * (16 * p.words), p.biases + list}; }
};

struct Distances {
  f32* rows[kLaneQueries];  // Where each query's distances of this split go, or null if there is no such query.
  f32 query_biases[kLaneQueries];

  __device__ void take(Part& part, u32 first_list, const u32*) {
#pragma unroll
    for (u32 i = 0; i < kLaneQueries; i++) {
      const auto distance = [&](u32 j) { return __float_as_uint(-2 * (part.score(i, j) + query_biases[i])); };
#pragma unroll
      for (u32 j = 0; j < kLaneRows; j += 2) {
        if (rows[i]) *reinterpret_cast<uint2*>(rows[i] + first_list + lane_row(j)) = make_uint2(distance(j), distance(j + 1));
      }
    }
  }

  __device__ void end_step(u32) {}
};

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) centre_distances(const CentreDistancesParams p) {
  __shared__ RowStages stages;
  extern __shared__ uint4 query_stages[];
  const u32 first_query = blockIdx.x / p.splits * kTileQueries, first_list = blockIdx.x % p.splits * p.split_lists;
  const u32 queries = min(kTileQueries, p.query_count - first_query), lists = min(p.split_lists, p.padded_lists - first_list);
  const auto query_at = [&](u32 place) { return u64(first_query + min(place, queries - 1)); };
  Distances distances;
#pragma unroll
  for (u32 i = 0; i < kLaneQueries; i++) {
    const u32 place = warp_in_block() * kWarp + lane_query(i);
    distances.rows[i] = place < queries ? p.out + query_at(place) * p.padded_lists + first_list : nullptr;
    distances.query_biases[i] = __uint_as_float(p.query_biases[query_at(place)]);
  }
  const u8* query = p.queries + query_at(threadIdx.x) * (16 * p.words);
  Pipeline<Centres>{stages, query_stages, query, queries, p.words, {p, first_list}, lists}.run(warp_in_block() * kWarp, distances);
}
