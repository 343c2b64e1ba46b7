// nearest: for each query, the keys of the `keep` rows that score highest, selected as the scores are made.
// A job is 128 queries against either one split of the rows or the lists that `probes` names for them.
// Its keys go to out[query][split], unsorted and padded. Needs `ticket`, if given, zeroed.
// Ordering: codes pass through three stages of shared memory with one barrier a step. A stage is refilled
//   one barrier after its last reader, and read two barriers later. A query's shortlist belongs to one warp.
// Determinism: the order in a shortlist varies; the set of its `keep` least keys does not.
#include "ann/distance/shortlist.cuh"
#include "ann/distance/tile.cuh"

constexpr u32 kThreads = 128, kTileQueries = 128, kStages = 3;
using Scores = Tile<ENCODING>;
using Score = Scores::Score;

struct Span {
  u32 begin, end;
};

struct Shared {
  uint4 rows[kStages][kTileRows * kChunkWords];
  u32 biases[kStages][kTileRows];
  Span spans[kStages];
  u32 counts[kTileQueries];
  u32 job;
};
static_assert(sizeof(Shared) <= 26 * 1024, "the host plans with this bound");

// Copies one chunk of `kRows` codes, with zeros past their ends. Rows past `end` repeat the last one, and lose by their position.
template <u32 kRows>
__device__ inline void copy_chunk(uint4* to, const u8* codes, u32 words, Span span, u32 chunk) {
  constexpr u32 kStep = kThreads / kChunkWords;
  const u32 word = threadIdx.x % kChunkWords, row = threadIdx.x / kChunkWords;
  to += swizzled(row, word);
  if (chunk * kChunkWords + word >= words) {
#pragma unroll
    for (u32 first = 0; first < kRows; first += kStep) to[first * kChunkWords] = make_uint4(0, 0, 0, 0);
    return;
  }
  const u8* from = codes + 16 * (chunk * kChunkWords + word);
#pragma unroll
  for (u32 first = 0; first < kRows; first += kStep) {
    copy_async_16(to + first * kChunkWords, from + u64(min(span.begin + first + row, span.end - 1)) * (16 * words));
  }
}

// Steps through a job's rows ahead of the multiplication. Every thread holds the same state, but for `held`.
struct Feed {
  const NearestParams& p;
  Shared& shared;
  uint4* query_stages;
  Span queries, rest;
  u32 chunks, next_probe, end_probe;
  Span held = {0, 0};  // The lanes hold the spans of 32 probes.
  u32 probes_taken = 0, chunk = 0, stage = 0;

  __device__ bool queries_stay() const { return chunks <= kStages; }

  __device__ void take_probe() {
    if (probes_taken % kWarp == 0) {
      const u32 at = next_probe + lane_id();
      held = {0, 0};
      if (at < end_probe && p.votes[at]) held = {p.list_offsets[p.probes[at]], p.list_offsets[p.probes[at] + 1]};
      if (held.end - held.begin > p.most_list_rows) {
        const u32 own = p.own_row + queries.begin, wanted = own - min(own, p.most_list_rows / 2);
        held.begin = min(max(held.begin, wanted), held.end - p.most_list_rows);
        held.end = held.begin + p.most_list_rows;
      }
    }
    rest = {__shfl_sync(kAllLanes, held.begin, probes_taken % kWarp), __shfl_sync(kAllLanes, held.end, probes_taken % kWarp)};
    probes_taken++, next_probe++;
  }

  __device__ void fill_stage() {
    while (rest.begin >= rest.end && next_probe < end_probe) take_probe();
    if (threadIdx.x == 0) shared.spans[stage] = rest;
    if (rest.begin < rest.end) {
      copy_chunk<kTileRows>(shared.rows[stage], p.codes, p.words, rest, chunk);
      if (!queries_stay()) {
        // This adds 0, which the compiler cannot tell, so it keeps no registers for the queries' addresses between steps.
        const Span anew = {queries.begin + (chunk >> 31), queries.end};
        copy_chunk<kTileQueries>(query_stages + stage * kTileQueries * kChunkWords, p.queries, p.words, anew, chunk);
      }
      if (chunk == 0 && threadIdx.x < kTileRows) {
        copy_async_4(shared.biases[stage] + threadIdx.x, p.biases + min(rest.begin + threadIdx.x, rest.end - 1));
      }
      if (++chunk == chunks) chunk = 0, rest.begin += kTileRows;
    }
    commit_copies();
    stage = stage + 1 == kStages ? 0 : stage + 1;
  }
};

// A warp's selection for its 32 queries, of which the first `live` exist.
struct Selection {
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
    counts[lane_id()] = my_count;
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

  __device__ void append(u32 query, Score score, u32 row, Span rows) {
    if (row >= rows.end || (p.own_row != kNoId && row == p.own_row + first_query + query)) return;
    shortlist(query)[atomicAdd(counts + query, 1u)] = make_key(rank_of_score(score), p.first_id + row);
  }

  __device__ void offer(Scores& tile, Span rows) {
    constexpr u32 kGroup = 4, kGroups = kLaneRows / kGroup;
    bool appended = false;
#pragma unroll
    for (u32 i = 0; i < kLaneQueries; i++) {
      Score tops[kGroups];
#pragma unroll
      for (u32 j = 0; j < kLaneRows; j++) tops[j / kGroup] = j % kGroup ? max(tops[j / kGroup], tile.score(i, j)) : tile.score(i, j);
      const Score top = max(max(tops[0], tops[1]), max(tops[2], tops[3]));
      if constexpr (ONLY_BEST) {
        keep_best(tile, i, top, rows);
      } else if (top >= floors[i] && lane_query(i) < live) {
        appended = true;
#pragma unroll
        for (u32 group = 0; group < kGroups; group++) {
          if (!(tops[group] >= floors[i])) continue;
#pragma unroll
          for (u32 j = group * kGroup; j < (group + 1) * kGroup; j++) {
            if (tile.score(i, j) >= floors[i]) append(lane_query(i), tile.score(i, j), rows.begin + lane_row(j), rows);
          }
        }
      }
    }
    if (!ONLY_BEST && __any_sync(kAllLanes, appended)) make_room();
  }

  // Leaves every shortlist room for a whole tile.
  __device__ void make_room() {
    __syncwarp();
    const u32 count = counts[lane_id()];
    for (u32 full = ballot(count + kTileRows > p.capacity); full; full &= full - 1) {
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

__device__ inline void run_job(const NearestParams& p, Shared& shared, uint4* query_stages, u32 job) {
  // Neighbouring jobs share a split, so that its rows come from the cache.
  const u32 tiles = (p.query_count + kTileQueries - 1) / kTileQueries, tile = job % tiles, split = job / tiles;
  const Span queries = {tile * kTileQueries, p.query_count};
  const Span rows = {split * p.split_rows, p.probes ? 0 : min(p.rows, (split + 1) * p.split_rows)};
  const u32 chunks = (p.words + kChunkWords - 1) / kChunkWords, warp_first = warp_in_block() * kWarp;
  Feed feed{p, shared, query_stages, queries, rows, chunks, tile * p.probe_count, (tile + 1) * p.probe_count};
  for (u32 chunk = 0; feed.queries_stay() && chunk < chunks; chunk++) {
    copy_chunk<kTileQueries>(query_stages + chunk * kTileQueries * kChunkWords, p.queries, p.words, queries, chunk);
  }
  for (u32 stage = 0; stage + 1 < kStages; stage++) feed.fill_stage();

  const u32 first_query = queries.begin + warp_first, live = min(kWarp, queries.end - min(first_query, queries.end));
  const u64 first_shortlist = u64(blockIdx.x) * min(kTileQueries, p.query_count) + warp_first;
  Selection selection{p, first_query, live, shared.counts + warp_first, p.shortlists + first_shortlist * p.capacity};
  selection.start(split);

  u32 stage = kStages - 1;
  const auto next_stage = [&] {
    wait_for_copies<kStages - 2>();
    __syncthreads();
    feed.fill_stage();
    stage = stage + 1 == kStages ? 0 : stage + 1;
  };
  while (true) {
    next_stage();
    const Span span = shared.spans[stage];
    if (span.begin >= span.end) break;
    Scores scores;
    scores.start(shared.biases[stage]);
    const auto add_chunk = [&](u32 chunk) {
      const uint4* mine = query_stages + ((feed.queries_stay() ? chunk : stage) * kTileQueries + warp_first) * kChunkWords;
      scores.add_chunk(mine, shared.rows[stage], live ? min(kChunkWords, p.words - chunk * kChunkWords) : 0, p.products);
    };
    add_chunk(0);
#pragma unroll 1
    for (u32 chunk = 1; chunk < chunks; chunk++) {
      next_stage();
      add_chunk(chunk);
    }
    selection.offer(scores, span);
  }
  selection.finish(split);
}

extern "C" __global__ void __launch_bounds__(kThreads, 3) nearest(const NearestParams p) {
  __shared__ Shared shared;
  extern __shared__ uint4 query_stages[];
  for (u32 job = blockIdx.x; job < p.jobs; job = shared.job) {
    run_job(p, shared, query_stages, job);
    if (threadIdx.x == 0) shared.job = p.ticket ? gridDim.x + atomicAdd(p.ticket, 1u) : p.jobs;
    __syncthreads();
  }
}
