// The rows that a job of `nearest.cu` or `nearest_hopper.cu` scores: one split of them all, or the lists that it probes.
#pragma once
#include "common/warp.cuh"

// So many successive queries probe the same lists.
constexpr u32 kProbeTile = 256;

struct Span {
  u32 begin, end;

  __device__ bool is_empty() const { return begin >= end; }
};

// Whole warp. Every lane holds the same state, but for `held`.
struct RowSpans {
  Span rest;
  u32 first_query, next_probe, end_probe;
  Span held = {0, 0};  // The lanes hold the spans of 32 probes.
  u32 probes_taken = 0;

  __device__ RowSpans(const NearestParams& p, u32 query, u32 split)
      : rest{split * p.split_rows, p.probes ? 0 : min(p.rows, (split + 1) * p.split_rows)},
        first_query(query / kProbeTile * kProbeTile),
        next_probe(query / kProbeTile * p.probe_count),
        end_probe(next_probe + p.probe_count) {}

  // Leaves `rest` empty only if no rows are left.
  __device__ void refill(const NearestParams& p) {
    for (; rest.is_empty() && next_probe < end_probe; probes_taken++, next_probe++) {
      if (probes_taken % kWarp == 0) hold_probes(p);
      rest = {__shfl_sync(kAllLanes, held.begin, probes_taken % kWarp), __shfl_sync(kAllLanes, held.end, probes_taken % kWarp)};
    }
  }

  __device__ void hold_probes(const NearestParams& p) {
    const u32 at = next_probe + lane_id();
    held = {0, 0};
    if (at < end_probe && p.votes[at]) held = {p.list_offsets[p.probes[at]], p.list_offsets[p.probes[at] + 1]};
    if (held.end - held.begin > p.most_list_rows) {
      const u32 own = p.own_row + first_query, wanted = own - min(own, p.most_list_rows / 2);
      held.begin = min(max(held.begin, wanted), held.end - p.most_list_rows);
      held.end = held.begin + p.most_list_rows;
    }
    const auto position = [&](u32 id) { return min(id - min(id, p.first_id), p.rows); };
    held = {position(held.begin), position(held.end)};
  }
};
