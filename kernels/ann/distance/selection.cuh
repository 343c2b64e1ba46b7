// A warp's selection of the best rows for its queries, from tiles of scores in its registers.
#pragma once
#include "ann/distance/row_spans.cuh"
#include "ann/distance/shortlist.cuh"
#include "ann/distance/tile.cuh"

// Of the warp's queries, the first `live` exist.
template <typename Scores>
struct Selection {
  using Score = typename Scores::Score;
  static constexpr u32 kLaneQueries = Scores::kLaneQueries, kLaneRows = Scores::kLaneRows;
  static constexpr u32 kQueries = 8 * kLaneQueries, kRows = 4 * kLaneRows;

  const NearestParams& p;
  u32 first_query, live;
  u32* counts;
  u64* shortlists;
  Score floors[kLaneQueries];  // A row that scores less cannot be among the best.
  u32 best_rows[kLaneQueries];

  __device__ u64* shortlist(u32 query) const { return shortlists + u64(query) * p.capacity; }

  // Earlier slices' keys give every split its floors, and join the shortlists of the first.
  __device__ void start(u32 split) {
#pragma unroll
    for (u32 i = 0; i < kLaneQueries; i++) {
      const bool carried = p.earlier && lane_query(i) < live;
      const u64 last = carried ? p.earlier[u64(first_query + lane_query(i) + 1) * p.keep - 1] : kNoKey;
      floors[i] = last == kNoKey ? ScoreOf<ENCODING>::lowest() : score_of<Score>(key_rank(last));
      best_rows[i] = key_id(last);
    }
    if (ONLY_BEST) return;
    u32 my_count = 0;
    for (u32 query = 0; p.earlier && split == 0 && query < live; query++) {
      const u32 count = cut_shortlist(p.earlier + u64(first_query + query) * p.keep, p.keep, p.keep, p.keep, shortlist(query)).count;
      if (lane_id() == query) my_count = count;
    }
    if (lane_id() < kQueries) counts[lane_id()] = my_count;
    __syncwarp();
  }

  // A lane meets its rows in rising order, so a tie keeps the lower one.
  __device__ void keep_best(Scores& tile, u32 i, Score top, Span rows) {
    if (!(top > floors[i] || best_rows[i] == kNoId)) return;
    u32 offset = 0;
#pragma unroll
    for (u32 j = kLaneRows; j-- > 0;) offset = tile.score(i, j) == top ? lane_row(j) - lane_row(0) : offset;
    floors[i] = top, best_rows[i] = p.first_id + min(rows.begin + lane_row(0) + offset, rows.end - 1);
  }

  // A bit for each of the lane's rows of a tile that comes before this one.
  __device__ static u32 rows_before(u32 row) {
    const u32 count = row / 8 * 2 + min(max(i32(row % 8 - lane_row(0)), 0), 2);
    return u32((1ull << count) - 1);
  }

  // Score `j`, by a tree of selects, since registers cannot be indexed.
  template <u32 kFirst = 0, u32 kCount = kLaneRows>
  __device__ static Score pick(Scores& tile, u32 i, u32 j) {
    if constexpr (kCount == 1) {
      return tile.score(i, kFirst);
    } else {
      const Score low = pick<kFirst, kCount / 2>(tile, i, j), high = pick<kFirst + kCount / 2, kCount / 2>(tile, i, j);
      return j & kCount / 2 ? high : low;
    }
  }

  // All lanes append at once, whichever of their rows pass. Mostly that is only the top one.
  __device__ void append_passing(Scores& tile, u32 i, Score top, Span rows) {
    u32 passing = 0;
#pragma unroll
    for (u32 j = 0; j < kLaneRows; j++) passing |= tile.score(i, j) >= floors[i] ? 1u << j : 0;
    const bool are_several = passing & (passing - 1);
    if (rows.end - rows.begin < kRows) passing &= rows_before(rows.end - rows.begin);
    const u32 query = lane_query(i), own = p.own_row - p.first_id + first_query + query - rows.begin;
    if (p.own_row != kNoId && own < kRows) passing &= ~(rows_before(own + 1) ^ rows_before(own));
    u64* to = shortlist(query) + atomicAdd(counts + query, u32(__popc(passing)));
#pragma unroll 1
    for (; passing; passing &= passing - 1) {
      const u32 j = __ffs(passing) - 1;
      if (are_several) top = pick(tile, i, j);
      *to++ = make_key(rank_of_score(top), p.first_id + rows.begin + lane_row(j));
    }
  }

  __device__ void offer(Scores& tile, Span rows) {
    bool appended = false;
#pragma unroll
    for (u32 i = 0; i < kLaneQueries; i++) {
      Score even = tile.score(i, 0), odd = tile.score(i, 1);
#pragma unroll
      for (u32 j = 2; j < kLaneRows; j += 2) even = max(even, tile.score(i, j)), odd = max(odd, tile.score(i, j + 1));
      const Score top = max(even, odd);
      if constexpr (ONLY_BEST) {
        keep_best(tile, i, top, rows);
      } else if (top >= floors[i] && lane_query(i) < live) {
        appended = true;
        append_passing(tile, i, top, rows);
      }
    }
    if (!ONLY_BEST && __any_sync(kAllLanes, appended)) make_room();
  }

  // Leaves every shortlist room for a whole tile.
  __device__ void make_room() {
    __syncwarp();
    const u32 count = lane_id() < kQueries ? counts[lane_id()] : 0;
    for (u32 full = ballot(count + kRows > p.capacity); full; full &= full - 1) {
      const u32 query = __ffs(full) - 1;
      const Cut cut = cut_shortlist(shortlist(query), __shfl_sync(kAllLanes, count, query), p.keep, p.keep + p.keep / 8, shortlist(query));
      if (lane_id() == query) counts[query] = cut.count;
#pragma unroll
      for (u32 i = 0; i < kLaneQueries; i++) floors[i] = lane_query(i) == query ? score_of<Score>(key_rank(cut.bound)) : floors[i];
    }
    __syncwarp();
  }

  __device__ void finish(u32 split) {
    const auto out = [&](u32 query) { return p.out + (u64(first_query + query) * p.splits + split) * p.keep; };
    if constexpr (ONLY_BEST) {
#pragma unroll
      for (u32 i = 0; i < kLaneQueries; i++) {
        u64 key = best_rows[i] == kNoId ? kNoKey : make_key(rank_of_score(floors[i]), best_rows[i]);
        for (u32 step = 1; step < 4; step *= 2) key = min(key, __shfl_xor_sync(kAllLanes, key, step));
        if (lane_id() % 4 == 0 && lane_query(i) < live) *out(lane_query(i)) = key;
      }
    } else {
      for (u32 query = 0; query < live; query++) {
        const u32 kept = cut_shortlist(shortlist(query), counts[query], p.keep, p.keep, out(query)).count;
        for (u32 at = kept + lane_id(); at < p.keep; at += kWarp) out(query)[at] = kNoKey;
      }
    }
  }
};
