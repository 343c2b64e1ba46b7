// The end of a graph search, by a whole warp or block: turning rows into true keys, and writing the least of them.
// A caller is one `thread` of `threads`, and puts a barrier between the two.
#pragma once
#include "ann/distance/distance.cuh"
#include "ann/distance/keys.cuh"

struct Originals {
  const u8* values;
  u32 kind, dim, metric;
};

// Replaces the first `count` of `rows` by their true keys.
__device__ inline void rank_rows(Originals from, const f32* query, u64* rows, u32 count, u32 thread, u32 threads) {
  with_elements(from.kind, from.values, [&](auto* values) {
#pragma unroll 1
    for (u32 first = thread / kWarp * (kWarp / kDistanceTeam); first < count; first += threads / kDistanceTeam) {
      const u32 at = first + lane_id() / kDistanceTeam;
      const u64 row = at < count ? rows[at] : 0;
      const f32 distance = true_distance(from.metric, values + row * from.dim, query, at < count ? from.dim : 0);
      __syncwarp();
      if (at < count && lane_id() % kDistanceTeam == 0) rows[at] = make_key(rank_of(distance), u32(row));
    }
  });
}

// Writes the least `k` of `count` distinct keys, sorted and padded.
__device__ inline void write_least(const u64* keys, u32 count, u32 k, u64* out, u32 thread, u32 threads) {
#pragma unroll 1
  for (u32 at = thread; at < max(count, k); at += threads) {
    const u64 key = at < count ? keys[at] : kNoKey;
    u32 place = at < count ? 0 : at;
#pragma unroll 4
    for (u32 other = 0; other < (at < count ? count : 0); other++) place += keys[other] < key;
    if (place < k) out[place] = key;
  }
}
