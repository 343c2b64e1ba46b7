// What the kernels of a list scan hand to one another.
//
// A list is cut into *strips* of 128 rows, and a strip into four *groups* of 32: those that one lane of a quad scores.
// The scan leaves a *summary* of each group for each query: its best row, and how near the second may come.
#pragma once
#include "ann/quantize/codes.cuh"

constexpr u32 kStripRows = 128, kStripGroups = 4, kGroupRows = 32;
// The most queries and strips of one job. The host plans with the same.
constexpr u32 kJobQueries = 128, kJobStrips = 16;

// The counters of a schedule. Each has a cache line to itself, as atomics on one line take turns. One for each list follows.
constexpr u32 kCounterStride = 32;
enum Counter : u32 { kJobCount, kJobTicket, kPairCount, kListCounters };

__device__ inline u32* counter(u32* counters, u32 number) { return counters + number * kCounterStride; }

// Positions among the members, or else among the codes.
struct alignas(8) Span {
  u32 begin, end;

  __device__ u32 strips() const { return (end - begin + kStripRows - 1) / kStripRows; }
};

// A query that scans a list, and where its summaries of that list start, in strips.
struct alignas(8) Pair {
  u32 query, first_strip;
};

// Some of a list's pairs against some of its rows, which start `strips_before` into it.
struct alignas(8) Job {
  u32 first_pair, pairs;
  Span rows;
  u32 strips_before, unused;
};

// A query's summaries. They are all of `list`, unless a table gives each strip's source and they are of so many `pairs`.
struct alignas(16) QueryStrips {
  u32 first, count, list, pairs;
};

// The strip of this number in this list. Both are below 2^16.
__device__ inline u32 strip_source(u32 list, u32 strip) { return list << 16 | strip; }

// A query's ranks of the lists come in runs of eight that lie far apart, so that near lists fall to different lanes.
constexpr u32 kRunLists = 8;
__device__ inline u32 list_at(u32 position, u32 padded_lists) { return position % kRunLists * (padded_lists / kRunLists) + position / kRunLists; }

// Where a group's row lies in its strip.
__device__ inline u32 row_in_strip(u32 group, u32 member) { return member / 2 * 8 + group * 2 + member % 2; }

// A summary is the top 22 bits of the best row's rank, the gap to the second's as a float of 5 bits, and the best's member.
constexpr u32 kSummaryBits = 10, kNoSummary = ~0u, kGapOfOne = 0x3f800000 >> 22;

// Adding the query's own bias centres a score, so that the bits which are kept tell near rows apart.
template <typename Score>
__device__ inline u32 coarse_rank(Score centred_score) { return rank_of_score(f32(centred_score)) >> kSummaryBits; }

__device__ inline u32 make_summary(u32 best_rank, u32 second_rank, u32 member) {
  const u32 gap = min(max(__float_as_uint(f32(second_rank - best_rank)) >> 22, kGapOfOne), kGapOfOne + 31) - kGapOfOne;
  return best_rank << kSummaryBits | gap << 5 | member;
}

__device__ inline u32 best_rank(u32 summary) { return summary >> kSummaryBits; }
__device__ inline u32 best_member(u32 summary) { return summary % kGroupRows; }
// No other row of the group ranks before this.
__device__ inline u32 least_second_rank(u32 summary) {
  const u32 gap = summary >> 5 & 31;
  return best_rank(summary) + (gap ? u32(__uint_as_float((gap + kGapOfOne) << 22)) : 0);
}
