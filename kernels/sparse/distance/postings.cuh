// Adding the terms of the columns that a query shares with a chunk to the chunk's cells, as a warp.
// Ordering: a column's postings are of different rows, so its lanes use different cells, and `__syncwarp` separates the
//   columns. Every cell thus takes its terms in the order of the columns, whatever the schedule.
#pragma once
#include "common/warp.cuh"
#include "sparse/distance/task.cuh"
#include "sparse/distance/terms.cuh"

using Term = TERM;

// Columns whose first postings are loaded together, to overlap their latency, and likewise steps through one column.
// On an H100, a depth of 2 and 4 steps are each 3% slower.
constexpr u32 kDepth = 4;
constexpr u32 kSteps = 2;

// A column that the query shares with the chunk.
struct alignas(16) Match {
  u64 span;
  Term::Query query;
};

struct Posting {
  u32 tag;
  T weight;
};

// A lane's postings in a span: those at multiples of `kWarp` past its first.
struct Postings {
  const u16* tags;
  const T* weights;
  i32 left;

  __device__ Postings(const PairwiseParams& p, u64 span)
      : tags(p.tags + lane_id() + span_start(span)),
        weights(reinterpret_cast<const T*>(p.weights) + lane_id() + span_start(span)),
        left(i32(span_count(span)) - i32(lane_id())) {}

  __device__ bool has(u32 step) const { return i32(step * kWarp) < left; }
  __device__ Posting load(u32 step) const { return {__ldg(tags + step * kWarp), __ldg(weights + step * kWarp)}; }
  __device__ void skip(u32 steps) { tags += steps * kWarp, weights += steps * kWarp, left -= steps * kWarp; }
};

// `matches` is padded with empty spans to a multiple of `kDepth`.
__device__ inline void add_postings(const PairwiseParams& p, const Match* matches, u32 count, Term::Cell* cells) {
  const auto add = [&](Term::Query query, Posting posting) {
    Term::Cell& cell = cells[Term::kRanked ? posting.tag % kChunk : posting.tag];
    Term::add(cell, query, posting.weight, posting.tag >> kRankShift, p.parameter);
  };
  for (const Match* const end = matches + count; matches < end; matches += kDepth) {
    Match held[kDepth];
    Posting firsts[kDepth];
#pragma unroll
    for (u32 i = 0; i < kDepth; ++i) {
      held[i] = matches[i];
      if (const Postings postings(p, held[i].span); postings.has(0)) firsts[i] = postings.load(0);
    }
#pragma unroll
    for (u32 i = 0; i < kDepth; ++i) {
      Postings postings(p, held[i].span);
      if (postings.has(0)) add(held[i].query, firsts[i]);
#pragma unroll 1
      for (postings.skip(1); postings.has(0); postings.skip(kSteps)) {
        Posting more[kSteps];
#pragma unroll
        for (u32 step = 0; step < kSteps; ++step) {
          if (postings.has(step)) more[step] = postings.load(step);
        }
#pragma unroll
        for (u32 step = 0; step < kSteps; ++step) {
          if (postings.has(step)) add(held[i].query, more[step]);
        }
      }
      __syncwarp();
    }
  }
}

// Takes the query's entries 32 at a time, and of those runs only each `parts`th, starting at `part`.
__device__ inline void add_shared_columns(const PairwiseParams& p, const Task& task, u32 part, u32 parts, Match* matches,
                                          Term::Cell* cells) {
  const Table table(task.rows, task.chunk);
  const u64 begin = task.queries.offsets[task.query], end = task.queries.offsets[task.query + 1];
  for (u64 entry = begin + part * kWarp + lane_id(); entry - lane_id() < end; entry += parts * kWarp) {
    const T value = entry < end ? task.queries.values[entry] : T(0);
    const u64 column = entry < end ? task.queries.columns[entry] : 0;
    const u64 span = value != 0 ? table.find(p.slots, column) : 0;
    const u32 found = ballot(span != 0);
    if (span != 0) {
      const u32 rank = Term::kRanked ? p.query_ranks[entry] : 0;
      const T weight = task.queries.weight(p.metric, task.query, value);
      matches[lanes_before(found)] = {span, Term::query(weight, rank, p.parameter)};
    } else {
      matches[__popc(found) + lanes_before(~found)] = {};
    }
    __syncwarp();
    add_postings(p, matches, __popc(found), cells);
    __syncwarp();
  }
}
